"""Leases on the partitions of a named group.

Each member renews every `RENEW_S`. A renewal tells it which partitions are its own, each with a fence: a
number that rises with every claim. When it has more than its share, the answer leaves some out; they go to
another member only after a later renewal no longer lists them as `busy`, or after the member has expired. A
member that was merely slow learns of that from `check_fences`, before it can commit anything.
"""

import time
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, bindparam, delete, func, select, update

from jointwatch.tables import SECOND
from jointwatch_services.errors import Conflict
from jointwatch_services.leases.tables import lease_members as members
from jointwatch_services.leases.tables import leases
from jointwatch_services.store import is_postgres, lock, upsert

RENEW_S = 2.0
EXPIRY_S = 10.0

_PROLONG = update(members).where(
    members.c.group_name == bindparam("of_group"),
    members.c.member == bindparam("who"),
    members.c.expires_ns >= bindparam("now"),
)


class Fenced(Conflict):
    """A newer owner has claimed the partition."""


def renew(db: Connection, group: str, member: str, partitions: int, busy: Collection[int] = ()) -> dict[int, int]:
    """The fences of the partitions that this member is to work on."""
    lock(db, f"leases {group}")
    now = _now_ns(db)
    db.execute(delete(members).where(members.c.group_name == group, members.c.expires_ns < now))
    upsert(db, members, {"group_name": group, "member": member, "expires_ns": now + round(EXPIRY_S * SECOND)})
    alive = list(db.scalars(select(members.c.member).where(members.c.group_name == group)))
    rows = db.execute(select(leases).where(leases.c.group_name == group).order_by(leases.c.partition)).all()
    fences = {row.partition: row.fence for row in rows}
    owners = {row.partition: row.owner for row in rows if row.owner in alive}

    # Whoever has most gets the odd partitions, so that as few as possible move.
    ranked = sorted(alive, key=lambda name: (-list(owners.values()).count(name), name))
    share = partitions // len(alive) + (ranked.index(member) < partitions % len(alive))
    own = [partition for partition, owner in owners.items() if owner == member]
    claimed = [partition for partition in range(partitions) if partition not in owners][: max(0, share - len(own))]
    for partition in claimed:
        fences[partition] = fences.get(partition, 0) + 1
    changes = [(partition, member) for partition in claimed] + [(p, None) for p in own[share:] if p not in busy]
    upsert(db, leases, [{"group_name": group, "partition": p, "owner": to, "fence": fences[p]} for p, to in changes])
    return {partition: fences[partition] for partition in (*own[:share], *claimed)}


def prolong(db: Connection, group: str, member: str) -> bool:
    """All that the owner of a group's only partition needs, since it keeps that while it lives. False if too late."""
    now = _now_ns(db)
    own = {"of_group": group, "who": member, "now": now, "expires_ns": now + round(EXPIRY_S * SECOND)}
    return db.execute(_PROLONG, own).rowcount > 0


def release(db: Connection, group: str, member: str) -> None:
    """Leave the group, so that the others need not wait for the member to expire."""
    lock(db, f"leases {group}")
    db.execute(delete(members).where(members.c.group_name == group, members.c.member == member))
    db.execute(update(leases).where(leases.c.group_name == group, leases.c.owner == member).values(owner=None))


def release_all(db: Connection) -> None:
    """For a process that knows that every earlier member is dead. Fences stop any that is not."""
    db.execute(delete(members))


def check_fences(db: Connection, group: str, fences: Mapping[int, int]) -> None:
    """Within a `write`: raise `Fenced` if a partition has been claimed since. If not, none can be until the commit."""
    query = select(leases.c.partition, leases.c.fence).where(
        leases.c.group_name == group, leases.c.partition.in_(list(fences))
    )
    current = {row.partition: row.fence for row in db.execute(query.with_for_update(read=True))}
    if current != fences:
        raise Fenced(f"a newer owner has claimed a partition of {group}")


def _now_ns(db: Connection) -> int:
    """Replicas on different machines go by the database's clock."""
    if is_postgres(db):
        return int(db.execute(select(func.extract("epoch", func.clock_timestamp()))).scalar_one() * SECOND)
    return time.time_ns()
