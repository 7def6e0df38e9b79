"""`jointwatch import`: put recordings into the store, directly or through a platform's API."""

import argparse
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from jointwatch.errors import InputError
from jointwatch.names import MAIN_STREAM, NAME_PATTERN
from jointwatch_services.cli.progress import progress_bar
from jointwatch_services.cli.reading import add_read_options, read_options, read_with_progress

if TYPE_CHECKING:
    from jointwatch_services.imports.schemas import Imported, ImportOptions

type _Importer = "Callable[[Path, ImportOptions], Imported]"
_CHUNK = 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--robot", required=True, metavar="NAME", help="whose recordings they are; created if new")
    parser.add_argument("--stream", default=MAIN_STREAM, metavar="NAME", help="default: %(default)s")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--data-dir", type=Path, metavar="D", help="the platform's folder, as given to `serve`")
    where.add_argument("--url", help="a platform elsewhere; JOINTWATCH_TOKEN holds an engineer's token")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from jointwatch_services.imports.schemas import ImportOptions
    from jointwatch_services.times import format_time

    options = read_options(arguments)
    for option in ("robot", "stream"):
        if not re.fullmatch(NAME_PATTERN, getattr(arguments, option)):
            raise InputError(f"--{option} takes up to 63 letters, digits, dots, dashes and underscores")
    if options.start and len(arguments.files) > 1:
        raise InputError("--start would lay these files on top of each other: import them one at a time")
    for path in arguments.files:
        path.stat()
    with _through_api(arguments) if arguments.url else _directly(arguments) as import_file:
        for path in arguments.files:
            shown = "".join(filter(str.isprintable, str(path)))[-200:]
            done = import_file(path, ImportOptions(**dict(options), stream=arguments.stream, filename=shown))
            outcome = "imported" if done.new_frames else "nothing added: already imported"
            span = f"{format_time(done.start)} to {format_time(done.end)}"
            print(f"{shown}: {outcome} {done.rows:,} rows of {done.robot}, {span}", *done.notes, sep="\n  ")
    return 0


@contextmanager
def _directly(arguments: argparse.Namespace) -> Iterator[_Importer]:
    from jointwatch_services.imports.service import store_recording
    from jointwatch_services.platform import Platform
    from jointwatch_services.settings import Settings
    from jointwatch_services.store import STORE_ERRORS

    def import_file(path: Path, options: ImportOptions) -> Imported:
        recording = read_with_progress(path, options)
        with progress_bar(f"storing {path.name}") as show:
            return store_recording(platform.store, arguments.robot, recording, options, show)

    try:
        with Platform.open(Settings.load(data_dir=arguments.data_dir)) as platform:
            yield import_file
    except STORE_ERRORS as error:
        raise InputError(f"the store cannot be used ({getattr(error, 'orig', error)}): import again later") from None


@contextmanager
def _through_api(arguments: argparse.Namespace) -> Iterator[_Importer]:
    import httpx
    from pydantic import SecretStr, ValidationError

    from jointwatch_services.api import PREFIX
    from jointwatch_services.imports.schemas import Imported
    from jointwatch_services.settings import Environment

    class Access(Environment):
        token: SecretStr | None = None
        allow_cleartext: bool = False

    def import_file(path: Path, options: ImportOptions) -> Imported:
        if path.is_dir():
            raise InputError(f"{path}: is a folder: of a ROS 2 bag, name the .db3 or .mcap files")
        query = options.model_dump(mode="json", exclude_none=True)
        query["units"] = ",".join(f"{name}={unit}" for name, unit in options.units.items())
        with progress_bar(f"sending {path.name}") as show:
            response = client.post(f"/robots/{arguments.robot}/imports", params=query, content=_chunks(path, show))
        if response.headers.get("content-type", "").startswith("application/problem+json"):
            raise InputError(response.json()["detail"])
        try:
            return Imported.model_validate_json(response.content)
        except ValidationError:
            raise InputError(f"{url.host} answered {response.status_code}, and not as Jointwatch does") from None

    access = Access.load()
    token = access.token.get_secret_value().strip() if access.token else ""
    if not re.fullmatch(r"[ -~]+", token):
        raise InputError("set JOINTWATCH_TOKEN to an engineer's token")
    try:
        url = httpx.URL(arguments.url.rstrip("/") + PREFIX)
        is_local = url.host in ("localhost", "127.0.0.1", "::1")
        if not (url.scheme == "https" or (url.scheme == "http" and (is_local or access.allow_cleartext))):
            raise InputError("--url must begin with https://; plain http:// needs JOINTWATCH_ALLOW_CLEARTEXT=true")
        headers, timeout = {"Authorization": f"Bearer {token}"}, httpx.Timeout(3_600, connect=15)
        with httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=not is_local) as client:
            yield import_file
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"cannot reach the platform at --url ({error}): importing again is safe") from None


def _chunks(path: Path, progress: Callable[[float], None]) -> Iterator[bytes]:
    size = path.stat().st_size or 1
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            progress(file.tell() / size)
            yield chunk
