"""Alarms for silent robots. Those that fall silent together, as in a power cut, share one."""

from collections.abc import Sequence

from sqlalchemy import Connection

from jointwatch.tables import SECOND
from jointwatch_services.alarms import records
from jointwatch_services.alarms.causes import SystemCause
from jointwatch_services.alarms.system import end_alarms, raise_alarm
from jointwatch_services.alarms.tables import alarms
from jointwatch_services.events.service import lock_feed
from jointwatch_services.health.schemas import RobotHealth
from jointwatch_services.health.service import silent_ns
from jointwatch_services.times import format_minute

TOGETHER = 3
"""So many that each fall silent soon after the one before have a common cause."""


def watch_silence(db: Connection, fleet: Sequence[RobotHealth], now: int, listening_ns: int) -> None:
    """`listening_ns` is since when the platform has been up: its own absence is not the robots' silence."""
    # The alarm comes later than the status, by when the rest of a group is silent too.
    overdue = now - 2 * silent_ns() - 5 * SECOND
    silent = sorted((robot.last_seen, robot.robot) for robot in fleet if robot.activity == "silent" and robot.last_seen)
    lock_feed(db)
    present = {
        alarm.robot: alarm for alarm in records.load(db, alarms.c.cause == SystemCause.SILENCE, alarms.c.present)
    }
    # The last to come back from a power cut get no alarms of their own.
    shared = set(present[None].robots if None in present else ())
    for group in _groups(silent):
        if len(group) >= TOGETHER and group[0][0] <= overdue:
            shared.update(name for _, name in group)
    together = [(seen, name) for seen, name in silent if name in shared]
    alone = {name: seen for seen, name in silent if name not in shared and seen <= overdue}
    over = [alarm for robot, alarm in present.items() if (robot not in alone if robot else not together)]
    end_alarms(db, over, now)
    if listening_ns > overdue:
        return
    for name, seen in alone.items():
        if name not in present or present[name].closed_ns:
            raise_alarm(
                db,
                SystemCause.SILENCE,
                f"No data since {format_minute(seen)}",
                robot=name,
                advice="Check its controller, its network link and its edge. If it is off on purpose, plan that.",
                start_ns=seen,
                now=now,
            )
    if together:
        on_lines = records.lines_of(db, names := [name for _, name in together]) or []
        where = f" on {', '.join(on_lines[:5])}{' and more' * (len(on_lines) > 5)}" if on_lines else ""
        last = format_minute(together[-1][0])
        raise_alarm(
            db,
            SystemCause.SILENCE,
            f"Robots{where} fell silent together, the last at {last}: {len(names)} still silent",
            advice="Check their power, their network and their edges. If they are off on purpose, plan that.",
            robots=names,
            start_ns=together[0][0],
            now=now,
        )


def _groups(silent: Sequence[tuple[int, str]]) -> list[list[tuple[int, str]]]:
    groups: list[list[tuple[int, str]]] = []
    for seen, name in silent:
        if not groups or seen - groups[-1][-1][0] > silent_ns():
            groups.append([])
        groups[-1].append((seen, name))
    return groups
