"""Downloads that resume where they stopped, and are checked before they get their name."""

import hashlib
import math
import shutil
import time
import zipfile
import zlib
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from boutline.core.errors import InputError
from boutline.core.files import move
from boutline.core.progress import note, with_progress

PAUSES = (2, 10, 30, 60, 120)
"""Seconds to wait after each failure in a row. An attempt that gets further starts a new row."""
LONGEST_PAUSE = 3600
"""If a server asks for a longer wait than this, the download stops."""
AGENT = "boutline (a research workflow for action segmentation)"
"""Zenodo refuses the name that `requests` gives by default."""
TIMEOUT = 60
CHUNK = 2**16
ELSEWISE = "If you have a copy, give the dataset its `path` in the config."


class Failure(NamedTuple):
    cause: str
    wait: int = 0
    """The seconds that the server asks to be left alone."""


def fetch_files(base_url: str, checksums: Mapping[str, str], folder: Path) -> None:
    """Fetch each relative path of `checksums`, whose values are SHA-256."""
    with requests.Session() as session:
        for name in with_progress(checksums, "Downloading"):
            url = f"{base_url.rstrip('/')}/{quote(name)}"
            fetch(session, url, folder / name, "sha256", checksums[name])


def fetch_archive(url: str, md5: str, inside: str, folder: Path) -> None:
    """Fill `folder` with what a zip archive holds under its folder `inside`."""
    archive = folder / "archive.zip"
    with requests.Session() as session:
        fetch(session, url, archive, "md5", md5)
    unpack(archive, inside, folder)
    archive.unlink()


def fetch(session: requests.Session, url: str, path: Path, algorithm: str, checksum: str) -> None:
    if path.exists():
        return
    part = path.with_name(f"{path.name}.part")
    part.parent.mkdir(parents=True, exist_ok=True)
    part.touch()
    furthest, pauses = part.stat().st_size, iter(PAUSES)
    while failure := _continue(session, url, part):
        if part.stat().st_size > furthest:
            furthest, pauses = part.stat().st_size, iter(PAUSES)
        if (pause := next(pauses, None)) is None:
            raise InputError(
                f"{failure.cause}. Start again to resume the download. {ELSEWISE}", url
            )
        if (pause := max(pause, failure.wait)) > LONGEST_PAUSE:
            raise InputError(f"{failure.cause}, and asks to wait {pause} s. Start again then.", url)
        note(f"{url}: {failure.cause}. Trying again in {pause} s.")
        time.sleep(pause)

    with part.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    if (found := digest.hexdigest()) != checksum.lower():
        aside = part.replace(path.with_name(f"{path.name}.rejected"))
        cause = f"its {algorithm} is {found}, not {checksum}. It was set aside as {aside}"
        raise InputError(f"{cause}, and the next start fetches it anew. {ELSEWISE}", url)
    move(part, path)
    path.with_name(f"{path.name}.rejected").unlink(missing_ok=True)


def _continue(session: requests.Session, url: str, part: Path) -> Failure | None:
    """Append what `part` lacks. If a later attempt could do better, say what went wrong."""
    have = part.stat().st_size
    headers = {"User-Agent": AGENT, "Accept-Encoding": "identity"}
    headers |= {"Range": f"bytes={have}-"} if have else {}
    try:
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            status = response.status_code
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # nothing was lacking
                return None
            wait = 0 if response.ok else _seconds(response.headers.get("Retry-After", ""))
            if status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500 or wait:
                return Failure(f"the server answered {status}", wait)
            if not response.ok:
                raise InputError(f"the server answered {status}. {ELSEWISE}", url)
            with part.open("ab" if status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                _check_room(int(response.headers.get("Content-Length", 0)), part.parent)
                file.writelines(response.iter_content(CHUNK))
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise InputError("this is not a web address", url) from error
        return Failure(f"the connection failed ({type(error).__name__})")
    return None


def _seconds(retry_after: str) -> int:
    """The header gives either seconds or a date."""
    try:
        return math.ceil(Retry().parse_retry_after(retry_after))
    except InvalidHeader:
        return 0


def unpack(archive: Path, inside: str, folder: Path) -> None:
    """Write plain files under `folder` and nowhere else, keeping those that are whole already."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = {}
            for member in opened.infolist():
                name = PureWindowsPath(member.filename)  # which knows both slashes, and drives
                if name.anchor or ".." in name.parts or ":" in member.filename:
                    raise InputError(f"'{member.filename}' would land outside the folder", archive)
                if name.parts[:1] == (inside,) and name.parts[1:] and not member.is_dir():
                    members[folder.joinpath(*name.parts[1:])] = member
            if not members:
                raise InputError(f"it holds no folder '{inside}'", archive)
            lacking = [
                path
                for path, member in members.items()
                if not path.exists() or path.stat().st_size != member.file_size
            ]
            _check_room(sum(members[path].file_size for path in lacking), folder)
            for path in with_progress(lacking, "Unpacking"):
                path.parent.mkdir(parents=True, exist_ok=True)
                with opened.open(members[path]) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(f"it cannot be unpacked ({error}). {ELSEWISE}", archive) from error


def _check_room(size: int, folder: Path) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        cause = f"{size / 1e9:.1f} GB more are needed, and {free / 1e9:.1f} GB are free"
        raise InputError(f"{cause}. Make room, or set `store` to a larger disk.", folder)
