"""Short digests of values and of data files. No source code enters them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from boutline.core.files import read_json, write_json


def digest(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def files_digest(root: Path, files: Iterable[Path], memo: Path) -> str:
    """Covers the files' names and content. A file is read again only if its size or time moved."""
    memo = memo / f"{digest(root.resolve())}.json"
    known = read_json(memo) if memo.exists() else {}
    current, contents = {}, []
    for path in files:
        stat = path.stat()
        key = f"{path.resolve()} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if key not in known:
            with path.open("rb") as file:
                known[key] = hashlib.file_digest(file, "sha256").hexdigest()
            memo.unlink(missing_ok=True)
        current[key] = known[key]
        contents.append((path.name, known[key]))
    if not memo.exists():
        write_json(memo, current)
    return digest(sorted(contents))
