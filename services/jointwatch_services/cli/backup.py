"""`jointwatch backup`: the whole store as one file, while the platform runs."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Never

from jointwatch.errors import InputError
from jointwatch_services.cli.output import check_writable

if TYPE_CHECKING:
    from tqdm import tqdm

    from jointwatch_services.settings import Settings
    from jointwatch_services.store import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="- for standard output; it will hold secrets")
    add_store_option(parser)


def add_store_option(parser: argparse.ArgumentParser) -> None:
    words = "the platform's folder, as given to `serve`; JOINTWATCH_DATABASE_URL names a database instead"
    parser.add_argument("--data-dir", type=Path, metavar="D", help=words)


def run(arguments: argparse.Namespace) -> int:
    from jointwatch.disk import replacing
    from jointwatch_services.backup.saving import save
    from jointwatch_services.settings import Settings

    settings, path = Settings.load(data_dir=arguments.data_dir), arguments.file
    if not settings.database_url and not (settings.data_dir / "store.db").exists():
        raise InputError(f"there is no store in {settings.data_dir}: name the platform's folder with --data-dir")
    piped = str(path) == "-"
    if piped and sys.stdout.isatty():
        raise InputError("a backup is not text: name a file, or pipe it to a program")
    if not piped:
        _check_target(path)
    with (
        opened_store(settings) as store,
        nullcontext(sys.stdout.buffer) if piped else replacing(path, 0o600) as file,
        byte_bar("backing up") as bar,
    ):
        counts = save(store, file, bar.update)
    print(f"Backed up {in_words(counts)}.", file=sys.stderr if piped else sys.stdout)
    return 0


def _check_target(path: Path) -> None:
    from jointwatch_services.backup.archive import SIGNATURE

    check_writable(path, ())
    if path.is_file():
        with path.open("rb") as old:
            if old.read(len(SIGNATURE)) not in (SIGNATURE, b""):
                raise InputError(f"{path} exists and is not a backup: name another file")


@contextmanager
def opened_store(settings: Settings) -> Iterator[Store]:
    from sqlalchemy.exc import DatabaseError

    from jointwatch_services.platform import Platform

    with Platform(settings) as platform:
        try:
            yield platform.store
        except DatabaseError as error:
            raise InputError(f"the store cannot be used: {error.orig}") from error


def byte_bar(what: str, total: int | None = None) -> tqdm[Never]:
    from tqdm import tqdm

    return tqdm(desc=what, total=total, unit="B", unit_scale=True, delay=1, leave=False, disable=None)


def in_words(counts: dict[str, int]) -> str:
    frames = counts.get("frames", 0) + counts.get("kept_frames", 0)
    robots, models, alarms = (counts.get(name, 0) for name in ("robots", "models", "alarms"))
    main = f"robots: {robots:,}, frames: {frames:,}, baselines: {models:,}, alarms: {alarms:,}"
    return f"{sum(counts.values()):,} rows ({main})"
