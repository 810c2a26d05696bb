"""Telling what the files in a folder with no dataset.yaml are."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from boutline.core.errors import InputError
from boutline.data.formats.annotation import Annotation
from boutline.data.formats.annotations import read_annotations
from boutline.data.formats.metadata import read_metadata
from boutline.data.formats.plain import header_above_numbers
from boutline.data.formats.table import open_tables
from boutline.data.recipe import Recipe
from boutline.data.sources import kind_of
from boutline.data.study.description import Description, matching
from boutline.data.study.pairing import ENDINGS, name_files, recording_name

DEPTH, MAX_FILES = 3, 100_000
FILLERS = ("base", "unlabeled", "unlabelled", "unannotated", "unknown", "none")
"""Labels that often stand for "not annotated"."""
OWN_FILES = ("predictions.json", "model.json")
"""These mark a folder that Boutline wrote."""
ANY = Description(features=("*",), units="seconds")


def survey(folder: Path) -> dict[str, list[Path]]:
    """Files by role: pose, array, table, video, annotation, metadata, text or unreadable."""
    roles = defaultdict(list)
    paths = [p for depth in range(DEPTH + 1) for p in matching("*/" * depth + "*", folder)]
    if len(paths) > MAX_FILES:
        raise InputError(f"{len(paths):,} files is past the limit of {MAX_FILES:,}", folder)
    written = {path.parent for path in paths if path.name in OWN_FILES} - {folder}
    for path in paths:
        if path.suffix.lower() in ENDINGS - {".slp"} and written.isdisjoint(path.parents):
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
    kinds = ["pose"] if recipe.pose else ["video"] if recipe.video else ["array", "table"]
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
    chosen = _filtered_first(files)
    if len(chosen) < len(files):
        tell("Where DeepLabCut saved filtered tracks too, those are read.")
    return chosen


def _filtered_first(files: list[Path]) -> list[Path]:
    filtered = {(p.parent, recording_name(p.name)) for p in files if "_filtered." in p.name}
    return [
        path
        for path in files
        if "_filtered." in path.name or (path.parent, recording_name(path.name)) not in filtered
    ]


def draft_description(folder: Path) -> str:
    """The text of a dataset.yaml for the files in `folder`, for its user to check and complete."""
    roles = survey(folder)
    kind = next((kind for kind in ("pose", "array", "table", "video") if roles[kind]), None)
    if kind is None:
        raise InputError("found no pose file, feature file or video to make a dataset of", folder)
    annotations: list[Annotation] = []
    for path in roles["annotation"]:
        annotations += read_annotations(path, ANY)
    features = _filtered_first(roles[kind])
    lines = [
        _line("features", _patterns(features, folder), f"{len(name_files(features))} recordings")
    ]
    if annotations:
        formats = ", ".join(sorted({annotation.format for annotation in annotations}))
        lines.append(_line("annotations", _patterns(roles["annotation"], folder), formats))
    else:
        lines.append("# annotations: annotations/*.csv")

    rates = Counter(annotation.fps for annotation in annotations if annotation.fps)
    if rates and kind != "video":
        lines.append(_line("fps", rates.most_common(1)[0][0], "as the annotations state it"))
    elif kind != "video":
        lines.append("fps:  # FILL IN the frames per second, such as 30")
    streams = list(dict.fromkeys(s for a in annotations for s in a.streams if s))
    layered = len(streams) > 1 and all(a.format == "Caltech" for a in annotations)
    if len(streams) > 1:
        line = _line("stream", streams[0], f"CHECK. Found: {', '.join(streams[:20])}")
        lines.append(line if layered else f"# {line}")
    read = streams[:1] if layered else [*streams, ""]
    labels = sorted({b.label for a in annotations for b in a.bouts if b.stream in read} - {""})
    if fillers := [label for label in labels if label.casefold() in FILLERS]:
        lines.append(_line("unannotated", fillers, 'CHECK that these mean "not annotated"'))
    if labels := [label for label in labels if label not in fillers][:50]:
        lines.append("# " + _line("priority", labels, "which wins an overlap"))
    if roles["metadata"]:
        lines.append(_line("metadata", roles["metadata"][0].relative_to(folder).as_posix(), ""))
    else:
        lines.append("# metadata: animals.csv  # recording, group, animal, start, end")
    return "\n".join(lines) + "\n"


def _line(key: str, value: Any, comment: str) -> str:
    spelled = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1 << 20)
    remark = f"  # {' '.join(comment.split())}" if comment else ""
    return f"{key}: {spelled.strip()[1:-1]}{remark}"


def _patterns(files: Sequence[Path], folder: Path) -> str | list[str]:
    """Few patterns that match `files` and nothing else."""
    groups = defaultdict(list)
    for path in files:
        groups[path.parent, path.suffix].append(path)
    patterns = []
    for (parent, suffix), group in groups.items():
        shared = os.path.commonprefix([path.name[::-1] for path in group])[::-1]  # noqa: RUF071
        starts = [i for i, letter in enumerate(shared) if letter in "._-"]
        endings = [".csv.gz", suffix, *(shared[i:] for i in reversed(starts))]
        tried = [*(f"*{ending}" for ending in endings), f"*DLC*{suffix}"]
        options = [(parent.relative_to(folder) / pattern).as_posix() for pattern in tried]
        exact = next((p for p in options if set(matching(p, folder)) == set(group)), None)
        patterns += [exact] if exact else [p.relative_to(folder).as_posix() for p in group]
    return patterns[0] if len(patterns) == 1 else patterns
