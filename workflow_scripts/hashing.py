"""Short hashes of settings, code and files. Every expensive output's path ends in one."""

import ast
import hashlib
import io
import json
import subprocess
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import boutline
from boutline.errors import InputError
from boutline.files import write_json

ROOTS = {"boutline": Path(boutline.__file__).parent, "workflow_scripts": Path(__file__).parent}

PLUMBING = {
    "boutline.errors",
    "boutline.files",
    "boutline.limits",
    "boutline.metrics.estimate",
    "boutline.progress",
    "boutline.settings",
    "boutline.segmentation.catalogue",
    "workflow_scripts.download",
    "workflow_scripts.hashing",
    "workflow_scripts.runs",
    # These only supply values, which are hashed once resolved.
    "boutline.boundaries.settings",
    "boutline.segmentation.presets",
    "boutline.segmentation.settings",
    "workflow_scripts.boundaries.config",
    "workflow_scripts.config",
}
"""Modules whose code cannot change a result."""


def digest(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


@cache
def code_digest(*modules: str, commit: str | None = None) -> str:
    """Covers `modules` and what they import of this project, without comments or formatting."""
    found, waiting = {}, list(modules)
    while waiting:
        module = waiting.pop()
        if module not in found and module not in PLUMBING and (text := _source(module, commit)):
            found[module], imports = _parse(text)
            waiting += imports
    return digest(found)


def files_digest(root: Path, files: Iterable[Path], memo: Path) -> str:
    """Covers the files' names and content. A file is read again only if its size or time moved."""
    memo = memo / f"{digest(root.resolve())}.json"
    known = json.loads(memo.read_text(encoding="utf-8")) if memo.exists() else {}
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


def canonical(node: Any) -> Any:
    """A syntax tree as plain lists, the same on every Python version."""
    if isinstance(node, list):
        return [canonical(item) for item in node if not _says_nothing(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, canonical(value)) for name, value in ast.iter_fields(node))
    return [type(node).__name__, {name: value for name, value in fields if value not in (None, [])}]


def _says_nothing(node: Any) -> bool:
    """A docstring, or an import, whose order is the formatter's business."""
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or isinstance(node, ast.Import | ast.ImportFrom)


@cache
def _source(module: str, commit: str | None) -> str | None:
    """As of `commit`, if it was there then. A package's __init__.py does not count."""
    package, *rest = module.split(".")
    if package not in ROOTS or not rest:
        return None
    name = f"{'/'.join(rest)}.py"
    if commit and name in (then := _committed(package, commit)).namelist():
        return then.read(name).decode()
    path = ROOTS[package] / name
    return path.read_text(encoding="utf-8") if path.is_file() else None


@cache
def _committed(package: str, commit: str) -> zipfile.ZipFile:
    command = ["git", "archive", "--format=zip", commit]
    try:
        done = subprocess.run(command, cwd=ROOTS[package], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"git cannot show the commit {commit} here", "code_hash") from error
    return zipfile.ZipFile(io.BytesIO(done.stdout))


@cache
def _parse(text: str) -> tuple[str, list[str]]:
    tree = ast.parse(text)
    imports = sorted(set(_imports(tree)))
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):  # Python 3.12 adds empty parts
            node.values = [part for part in node.values if getattr(part, "value", None) != ""]
    return digest(canonical(tree), imports), [name.partition(" ")[0] for name in imports]


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        parent = getattr(node, "module", None)
        yield from [parent] if parent else []
        yield from (f"{parent}.{ast.unparse(a)}" if parent else ast.unparse(a) for a in node.names)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child)
