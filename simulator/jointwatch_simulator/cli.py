"""`jointwatch simulate`: serve simulated robots, or record one to a file."""

import argparse
import json
import threading
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from jointwatch.arms import load_arm
from jointwatch.errors import InputError
from jointwatch.tables import SECOND
from jointwatch_simulator.faults import KINDS, Kind, ScheduledFault
from jointwatch_simulator.programs import PROGRAMS
from jointwatch_simulator.servers import PROTOCOLS, server_class

if TYPE_CHECKING:
    from jointwatch_simulator.robot import Robot

_RECORDING_S = 120.0
_IN_TURN = ("pick-and-place", "palletising", "welding", "polishing", "sweep")
_EXAMPLES = """\
examples:
  jointwatch simulate --robots 3 --fault payload,size=2,robot=2,at=600
  jointwatch simulate --out healthy.csv --program sweep --seconds 300
  jointwatch simulate --out worn.csv --fault friction,joint=2,size=40,at=30
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(["faults:", *(_describe(kind) for kind in KINDS), "", _EXAMPLES])
    add = parser.add_argument
    add("--arm", default="ur10e", help="a catalogue arm, or a URDF or YAML file (default: %(default)s)")
    add(
        "--program",
        action="append",
        metavar="NAME[,OPTION=VALUE...]",
        help=f"{', '.join(PROGRAMS)}; options are variant, speed, part_kg, declared and joint. Repeat it to give "
        "each robot its own",
    )
    add(
        "--fault",
        action="append",
        default=[],
        metavar="KIND[,OPTION=VALUE...]",
        help="see below; each also takes at (seconds from the start), seconds (how long) and robot (its number)",
    )
    add("--life", action="store_true", help="mix in normal life: other programs and speeds, stops, jogging, gaps")
    add("--cold", action="store_true", help="start at room temperature")
    add("--torque", action="store_true", help="report torque instead of current")
    add("--mounting", choices=("floor", "wall", "ceiling"), help="in place of the arm's own")
    add("--rate", type=float, metavar="HZ", help="up to 500 (default: 500 when serving, 100 when recording)")
    add("--seed", type=_within(int, 0, 2**32), default=0, help="which individual the first robot is")
    add(
        "--seconds",
        type=_within(float, 0.01, 1e7),
        help=f"how long (default: until Ctrl-C; {_RECORDING_S:g} to a file)",
    )
    add = parser.add_argument_group("serving").add_argument
    add("--robots", type=_within(int, 1, 500), default=1, metavar="N", help="how many (default: %(default)s)")
    add("--protocol", choices=PROTOCOLS, default="rtde", help="default: %(default)s")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=_within(int, 0, 65_000), help="the first robot's, 0 for free ones (default: the protocol's)")
    add("--cb3", action="store_true", help="over RTDE, be a CB3 controller instead of an e-Series")
    add = parser.add_argument_group("recording").add_argument
    add("--out", type=Path, metavar="FILE", help="write one robot's signals to a .csv or .parquet file, and exit")
    add("--truth", action="store_true", help="add each row's program, cycle and stage")


def run(arguments: argparse.Namespace) -> int:
    if arguments.out and arguments.robots > 1:
        raise InputError("a recording holds one robot: leave out --robots, and use --seed for another individual")
    if arguments.truth and not arguments.out:
        raise InputError("--truth is for recordings: add --out FILE")
    if arguments.cb3 and (arguments.out or arguments.protocol != "rtde"):
        raise InputError("--cb3 is for serving over RTDE")
    if arguments.out:
        arguments.seconds = arguments.seconds or _RECORDING_S
    robots = _build(arguments)
    if arguments.out:
        _record(robots[0], arguments)
    else:
        _serve(robots, arguments)
    return 0


def _build(arguments: argparse.Namespace) -> list[Robot]:
    from jointwatch_simulator import Robot, live_normally

    faults = [ScheduledFault.parse(text) for text in arguments.fault]
    arm = load_arm(arguments.arm)
    programs = arguments.program or [f"{_IN_TURN[n % len(_IN_TURN)]},variant={n}" for n in range(arguments.robots)]
    if len(programs) > arguments.robots:
        raise InputError(f"there are {len(programs)} programs for {arguments.robots} robot(s): give one each")
    # Two recordings of one individual must not share their noise, or checking one against the other is too easy.
    occasion = zlib.crc32(repr((programs, arguments.fault, arguments.seconds, arguments.life)).encode())
    robots = [
        Robot(
            arm,
            programs[number % len(programs)],
            seed=arguments.seed + number,
            occasion=occasion,
            rate_hz=arguments.rate if arguments.rate is not None else 100 if arguments.out else 500,
            effort="torque" if arguments.torque else "current",
            mounting=arguments.mounting,
            cold=arguments.cold,
            setpoints=not arguments.out,
        )
        for number in range(arguments.robots)
    ]
    for fault in faults:
        if fault.robot > len(robots):
            raise InputError(f"{fault} is for robot {fault.robot}, but --robots is {len(robots)}")
        if arguments.seconds and fault.at >= arguments.seconds:
            raise InputError(f"{fault} would start at {fault.at:g} s, but the run ends at {arguments.seconds:g} s")
        robots[fault.robot - 1].inject(fault, after_s=fault.at)
    if arguments.life:
        for robot in robots:
            live_normally(robot, occasion, nights=False)
    return robots


def _record(robot: Robot, arguments: argparse.Namespace) -> None:
    from jointwatch_simulator.recording import record

    robot.now_ns = int(time.time() - arguments.seconds) * SECOND
    rows = record(robot, arguments.seconds, arguments.out, truth=arguments.truth)
    print(f"Wrote {arguments.seconds:,g} s of a simulated {robot.arm.name} to {arguments.out} ({rows:,} rows)")


def _serve(robots: list[Robot], arguments: argparse.Namespace) -> None:
    from jointwatch_simulator import Fleet, console
    from jointwatch_simulator.servers.rtde import CB3, RtdeServer

    kind = server_class(arguments.protocol)
    make = partial(RtdeServer, version=CB3) if arguments.cb3 else kind
    first_port = kind.usual_port if arguments.port is None else arguments.port
    with Fleet({f"robot-{number}": robot for number, robot in enumerate(robots, 1)}) as fleet:
        servers = [
            fleet.serve(name, make(arguments.host, first_port and first_port + number))
            for number, name in enumerate(fleet.robots)
        ]
        for (name, robot), server in zip(fleet.robots.items(), servers, strict=True):
            print(f"{name:<10} {server.url}  {robot.arm.name}  {robot.program.name}")
        if servers[0].options:
            print(f"options: {json.dumps(servers[0].options)}")
        print(console.HELP, "Ctrl-C stops.", sep="\n", flush=True)
        console.listen(fleet)
        threading.Event().wait(arguments.seconds)


def _describe(kind: Kind) -> str:
    nature = KINDS[kind]
    size = f"size ({nature.unit}; {nature.usual:g} unless given)"
    options = ", ".join(size if option == "size" else option for option in nature.options)
    return f"  {kind:<14} {nature.meaning}" + (f"\n{'':<19}{options}" if options else "")


def _within[Number: (int, float)](kind: type[Number], least: float, most: float) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:,.0f}")
        return value

    return number
