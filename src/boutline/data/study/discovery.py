"""Telling what the files in a folder with no dataset.yaml are."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from boutline.core.errors import InputError
from boutline.data.formats.annotations import read_annotations
from boutline.data.formats.metadata import read_metadata
from boutline.data.formats.plain import header_above_numbers
from boutline.data.formats.table import open_tables
from boutline.data.recipe import Recipe
from boutline.data.sources import kind_of
from boutline.data.study.description import Description, matching
from boutline.data.study.pairing import ENDINGS, recording_name

DEPTH, MAX_FILES = 3, 100_000
OWN_FILES = ("predictions.json", "model.json", "tracks.json")
"""These mark a folder that Boutline wrote."""
ANY = Description(features=("*",), units="seconds", unclosed="end")


def survey(folder: Path) -> dict[str, list[Path]]:
    """Files by role: pose, array, table, video, audio, annotation, metadata, text or unreadable."""
    roles = defaultdict(list)
    paths = [p for depth in range(DEPTH + 1) for p in matching("*/" * depth + "*", folder)]
    if len(paths) > MAX_FILES:
        raise InputError(f"{len(paths):,} files is past the limit of {MAX_FILES:,}", folder)
    written = {path.parent for path in paths if path.name in OWN_FILES} - {folder}
    for path in paths:
        if path.suffix.lower() in ENDINGS and written.isdisjoint(path.parents):
            roles[_role(path)].append(path)
    return roles


def _role(path: Path) -> str:
    kind = "unreadable"
    with suppress(InputError):
        if (kind := kind_of(path)) != "table":
            return kind
    with suppress(InputError):
        read_annotations(path, ANY)
        return "annotation"
    with suppress(InputError):
        read_metadata(path)
        return "metadata"
    if kind == "table" and header_above_numbers(open_tables(path)[0]) is None:
        return "text" if path.suffix.lower() in (".txt", ".eaf") else "unreadable"
    return kind


def files_to_predict(folder: Path, recipe: Recipe, tell: Callable[[str], None]) -> list[Path]:
    """The files that a model can take, and the damaged ones among them, so that they are named."""
    roles = survey(folder)
    kinds = ["array", "table"] if recipe.kind == "array" else [recipe.kind]
    files = [path for kind in kinds for path in roles[kind]]
    if not files:
        raise InputError(f"found no {' or '.join(kinds)} file, which the model needs", folder)
    if kinds == ["array", "table"] and roles["array"] and roles["table"]:
        files = [*roles["table" if recipe.columns else "array"]]
    folders = {path.parent for path in files}
    places = {(path.parent, path.suffix.lower()) for path in files}
    files += [path for path in roles["unreadable"] if path.parent in folders]
    if recipe.pose:  # a table among pose files is likely one that has lost its header
        files += [path for path in roles["table"] if (path.parent, path.suffix.lower()) in places]
    if skipped := sorted({*roles["unreadable"], *roles["table"]} - set(files)):
        tell(f"Not taken for recordings: {', '.join(path.name for path in skipped[:20])}")
    chosen = filtered_first(files)
    if any("_filtered." in path.name for path in chosen) and len(chosen) < len(files):
        tell("Where DeepLabCut saved filtered tracks too, those are read.")
    return chosen


def filtered_first(files: list[Path]) -> list[Path]:
    """DeepLabCut's filtered tracks stand for its plain ones, and SLEAP's exports for its .slp."""
    if any(".analysis." in path.name for path in files):
        files = [path for path in files if path.suffix.lower() != ".slp"]
    filtered = {(p.parent, recording_name(p.name)) for p in files if "_filtered." in p.name}
    return [
        path
        for path in files
        if "_filtered." in path.name or (path.parent, recording_name(path.name)) not in filtered
    ]
