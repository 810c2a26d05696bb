"""Downloads that resume where they stopped, and are checked before they get their name."""

import hashlib
import shutil
import time
import zipfile
import zlib
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import requests

from boutline.core.errors import InputError
from boutline.core.files import move
from boutline.core.progress import note, with_progress

PAUSES = (2, 10, 30, 60, 120)
"""Seconds to wait after each failure in a row. An attempt that gets further starts a new row."""
TIMEOUT = 60
CHUNK = 2**16
ELSEWISE = "If you have a copy, give the dataset its `path` in the config."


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
            raise InputError(f"{failure}. Start again to resume the download. {ELSEWISE}", url)
        note(f"{url}: {failure}. Trying again in {pause} s.")
        time.sleep(pause)

    with part.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    if (found := digest.hexdigest()) != checksum.lower():
        aside = part.replace(path.with_name(f"{path.name}.rejected"))
        cause = f"its {algorithm} is {found}, not {checksum}. It was set aside as {aside}"
        raise InputError(f"{cause}, and the next start fetches it anew. {ELSEWISE}", url)
    move(part, path)
    path.with_name(f"{path.name}.rejected").unlink(missing_ok=True)


def _continue(session: requests.Session, url: str, part: Path) -> str | None:
    """Append what `part` lacks. If a later attempt could do better, say what went wrong."""
    have = part.stat().st_size
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
    try:
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            status = response.status_code
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # nothing was lacking
                return None
            if status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500:
                return f"the server answered {status}"
            if not response.ok:
                raise InputError(f"the server answered {status}. {ELSEWISE}", url)
            with part.open("ab" if status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                _check_room(int(response.headers.get("Content-Length", 0)), part.parent)
                file.writelines(response.iter_content(CHUNK))
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise InputError("this is not a web address", url) from error
        return f"the connection failed ({type(error).__name__})"
    return None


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
