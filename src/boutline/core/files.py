"""Reading text, and writing files and folders so that nobody sees half of one."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from boutline.core.errors import InputError

PAUSES = (0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 4)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.", path) from error
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"damaged JSON ({error.msg})", path, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError("damaged JSON (a number or a nesting has no end)", path) from error


def real_path(path: Path) -> Path:
    """`path` with its links followed, whether or not it exists. A loop of links is refused."""
    try:
        return Path(os.path.realpath(path, strict=True))
    except FileNotFoundError:
        return Path(os.path.realpath(path))
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def move(source: Path, target: Path) -> None:
    """Rename, and wait some seconds if need be: on Windows, a virus scanner holds a new file."""
    for pause in PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def _draft_of(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:8]}.partial{path.suffix}")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write, which replaces `path` if the block ends well."""
    draft = _draft_of(path)
    try:
        yield draft
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, which replaces `path` if the block ends well.

    The caller has made sure that `path` holds nothing worth keeping.
    """
    path = real_path(path)
    draft, old = _draft_of(path), _draft_of(path)
    draft.mkdir()
    try:
        yield draft
        if path.exists():
            move(path, old)
        try:
            move(draft, path)
        except OSError:
            if old.exists():
                move(old, path)
            raise
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def exclusive(lock: Path, refusal: InputError) -> Iterator[None]:
    """Hold the file `lock` for the block, or raise `refusal` if another process holds it."""
    from filelock import FileLock, Timeout

    lock.parent.mkdir(parents=True, exist_ok=True)
    held = FileLock(lock, timeout=0)
    try:
        held.acquire()
    except Timeout:
        raise refusal from None
    try:
        yield
    finally:
        held.release()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_file(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")
