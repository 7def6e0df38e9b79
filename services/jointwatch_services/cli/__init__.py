"""The `jointwatch` command.

A command is a module with `configure(parser)` and `run(arguments) -> int`. Only the chosen one is imported,
so `--help` is quick and `jointwatch edge` never loads the server.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

_HERE = "jointwatch_services.cli"
COMMANDS = {
    "demo": (f"{_HERE}.demo", "run the platform, an edge agent and a simulated fleet"),
    "serve": (f"{_HERE}.serve", "run the platform, for real robots"),
    "edge": ("jointwatch_edge.cli", "run the edge agent, or probe a robot"),
    "simulate": ("jointwatch_simulator.cli", "serve simulated robots, or record one to a file"),
    "inspect": (f"{_HERE}.inspect", "show what a recording holds"),
    "learn": (f"{_HERE}.learn", "learn a baseline from healthy recordings"),
    "check": (f"{_HERE}.check", "look for faults in recordings"),
    "import": (f"{_HERE}.importing", "put recordings into the platform's store"),
    "operators": (f"{_HERE}.operators", "list the operators that workflows are made of"),
    "backup": (f"{_HERE}.backup", "write everything that the platform stores to one file"),
    "restore": (f"{_HERE}.restore", "fill an empty platform from a backup"),
    "service": (f"{_HERE}.service", "run one part of the platform, as a plant's containers do"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Our matrices are small: more threads only spin, and take cores from the other processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(prog="jointwatch", description="Watches the health of industrial robots.")
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, (location, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            module = import_module(location)
            module.configure(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    if "run" in arguments:
        return _run(arguments)
    if not arguments.version:
        parser.error("name a command")
    print(import_module("importlib.metadata").version("jointwatch"))
    return 0


def _run(arguments: argparse.Namespace) -> int:
    from jointwatch.errors import InputError

    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        path = getattr(error, "filename", None)
        cause = f"{path}: {error.strerror}" if isinstance(error, OSError) and path else str(error)
        print("jointwatch:", *cause.splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
