"""`jointwatch serve`: the whole platform in one command."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jointwatch_services.platform import Platform


def add_server_options(parser: argparse.ArgumentParser, folder: str = "~/.local/share/jointwatch") -> None:
    parser.add_argument("--port", type=int, metavar="P", help="the port to listen on (default: 8000)")
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1); any other needs TLS")
    parser.add_argument("--data-dir", type=Path, metavar="D", help=f"where to keep the data (default: {folder})")
    parser.epilog = "Further settings are JOINTWATCH_* variables: see docs/settings.md."


@contextmanager
def opened(arguments: argparse.Namespace) -> Iterator[Platform]:
    """The platform that the options and variables describe, with its logging set up."""
    from jointwatch.errors import InputError
    from jointwatch.logs import configure_logging
    from jointwatch_services.platform import Platform
    from jointwatch_services.settings import Settings
    from jointwatch_services.store import STORE_ERRORS

    settings = Settings.load(port=arguments.port, host=arguments.host, data_dir=arguments.data_dir)
    configure_logging(settings.log_level, settings.log_format)
    try:
        with Platform.open(settings) as platform:
            yield platform
    except STORE_ERRORS as error:
        raise InputError(f"the store cannot be used: {getattr(error, 'orig', error)}") from error


def configure(parser: argparse.ArgumentParser) -> None:
    add_server_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from jointwatch_services.serving import serve

    def announce(link: str | None) -> None:
        print(f"Jointwatch is at {platform.settings.url}")
        if link:
            print(f"Sign in: {link}\nThat link holds the first admin's token. It is shown only this once.", flush=True)
        else:
            print("To sign in without a password or token, run: jointwatch service link", flush=True)

    with opened(arguments) as platform:
        serve(platform, on_ready=announce)
    return 0
