"""`jointwatch edge CONFIG.yaml` and `jointwatch edge probe URL`."""

import argparse
import os
import sysconfig
from importlib.resources import files
from pathlib import Path

from pydantic import JsonValue, TypeAdapter, ValidationError

from jointwatch.errors import InputError
from jointwatch.names import Name


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s CONFIG.yaml [--check]\n       %(prog)s probe URL [options]\n       %(prog)s unit"
    parser.add_argument("config", metavar="CONFIG.yaml", help="the agent's file; `unit` prints a systemd unit")
    parser.add_argument("url", nargs="?", metavar="URL", help="what to probe, such as rtde://192.168.1.10")
    parser.add_argument("--check", action="store_true", help="check the file, contact nothing, and exit")
    probing = parser.add_argument_group("probe")
    probing.add_argument("--out", type=Path, default=Path("edge.yaml"), help="the file to start (default: edge.yaml)")
    probing.add_argument("--option", action="append", default=[], metavar="KEY=VALUE", help="one of the connector's")
    probing.add_argument("--name", type=_name, help="what to call the robot")
    probing.add_argument("--arm", help="its model, such as ur10e, or a URDF file")
    probing.add_argument("--server", default="http://127.0.0.1:8000", help="the platform's URL")
    probing.add_argument("--json", action="store_true", help="print what was found as JSON, and write no file")


def run(arguments: argparse.Namespace) -> int:
    import asyncio

    from jointwatch.logs import configure_logging
    from jointwatch_edge.agent import run_agent
    from jointwatch_edge.client import Client
    from jointwatch_edge.config import load_config

    if arguments.config == "unit":
        unit = files("jointwatch_edge").joinpath("jointwatch-edge.service").read_text(encoding="utf-8")
        print(unit.replace("/opt/jointwatch/bin/", f"{sysconfig.get_path('scripts')}/"), end="")
        return 0
    if (arguments.config == "probe") != bool(arguments.url):
        raise InputError("write `jointwatch edge CONFIG.yaml` or `jointwatch edge probe URL`")
    if arguments.url:
        return _probe(arguments)
    config = load_config(Path(arguments.config))
    client = Client(config.settings.server, config.data_dir)
    if arguments.check:
        print(f"{arguments.config} is in order.")
        return 0
    configure_logging(config.settings.log_level, config.settings.log_format)
    asyncio.run(run_agent(config, client))
    return 0


def _name(text: str) -> str:
    try:
        return TypeAdapter[str](Name).validate_python(text)
    except ValidationError:
        raise argparse.ArgumentTypeError("use up to 63 letters, digits, '.', '-' and '_'") from None


def _options(given: list[str]) -> dict[str, JsonValue]:
    from jointwatch_edge.document import parse_value

    if not all("=" in option for option in given):
        raise InputError("write an option as KEY=VALUE, such as rate_hz=500")
    return {key: parse_value(key, value) for key, value in (option.split("=", 1) for option in given)}


def _probe(arguments: argparse.Namespace) -> int:
    import asyncio

    from jointwatch.uplink import StreamSetup
    from jointwatch_edge.access import Access, public_url
    from jointwatch_edge.config import default_data_dir
    from jointwatch_edge.connectors import make_connector
    from jointwatch_edge.probing import listing, robot_entry, starting_file
    from jointwatch_edge.reasons import reason_for

    out: Path = arguments.out
    # Paths are read from the file's folder, as they will be when the agent runs it.
    folder = out.resolve().parent
    try:
        setup = StreamSetup(url=arguments.url, options=_options(arguments.option))
        connector = make_connector(setup, Access(folder), folder / default_data_dir())
        found = asyncio.run(connector.probe())
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{public_url(arguments.url)}: {reason_for(error)}") from error
    if arguments.json:
        print(found.model_dump_json(indent=2))
        return 0
    print(listing(found))
    entry = robot_entry(setup, found, arguments.name, arguments.arm)
    try:
        with open(out, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(starting_file(out, arguments.server, found, entry))
        print(f"Wrote {out}. Fill in its server and token, then run: jointwatch edge {out}")
    except FileExistsError:
        print(f"{out} exists, and was left as it is. Add this robot to it:\n\n{entry}")
    return 0
