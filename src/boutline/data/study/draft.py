"""A dataset.yaml for the files in a folder, for its user to check and complete."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from boutline.core.errors import InputError
from boutline.data.formats.annotation import Annotation
from boutline.data.formats.annotations import read_annotations
from boutline.data.formats.table import key
from boutline.data.pose.extractor import read_pose
from boutline.data.pose.joining import joined
from boutline.data.pose.points import Pose
from boutline.data.recipe import PoseRecipe
from boutline.data.study.description import matching
from boutline.data.study.discovery import ANY, filtered_first, survey
from boutline.data.study.pairing import name_files

FILLERS = ("base", "unlabeled", "unlabelled", "unannotated", "unknown", "none")
"""Labels that often stand for "not annotated"."""
Kind = tuple[str, str]
"""A stream and a label."""
TOUCHING = 0.02
"""Bouts that share no more seconds than this do not overlap."""


def draft_description(folder: Path) -> str:
    roles = survey(folder)
    kind = next(
        (kind for kind in ("pose", "array", "table", "audio", "video") if roles[kind]), None
    )
    if kind is None:
        raise InputError(
            "found no pose file, feature file, sound or video to make a dataset of", folder
        )
    annotations: list[Annotation] = []
    for path in roles["annotation"]:
        annotations += read_annotations(path, ANY)
    features = filtered_first(roles[kind])
    lines = [
        _line("features", _patterns(features, folder), f"{len(name_files(features))} recordings")
    ]
    if annotations:
        formats = ", ".join(sorted({annotation.format for annotation in annotations}))
        lines.append(_line("annotations", _patterns(roles["annotation"], folder), formats))
    else:
        lines.append("# annotations: annotations/*.csv")

    pose = _first_pose(features) if kind == "pose" else None
    rates = Counter(annotation.fps for annotation in annotations if annotation.fps)
    if pose and pose.fps:
        lines.append(_line("fps", round(float(pose.fps), 3), "as the pose files state it"))
    elif rates and kind != "video":
        lines.append(_line("fps", rates.most_common(1)[0][0], "as the annotations state it"))
    elif kind not in ("video", "audio"):
        lines.append("fps:  # FILL IN the frames per second, such as 30")
    if pose and (still := pose.unmoving()):
        lines.append(_line("pose", {"objects": still}, "CHECK. These points never move"))
    if raters := list(dict.fromkeys(a.rater for a in annotations if a.rater))[:20]:
        lines.append(_line("rater", raters, "CHECK. The preferred one comes first"))
    labels = sorted({bout.label for a in annotations for bout in a.bouts} - {""})
    if fillers := [label for label in labels if label.casefold() in FILLERS]:
        lines.append(_line("unannotated", fillers, 'CHECK that these mean "not annotated"'))
    lines += draft_tracks(annotations, pose.animals if pose else (), fillers)
    if labels := [label for label in labels if label not in fillers][:50]:
        lines.append("# " + _line("priority", labels, "which wins an overlap"))
    if roles["metadata"]:
        lines.append(_line("metadata", roles["metadata"][0].relative_to(folder).as_posix(), ""))
    else:
        lines.append("# metadata: animals.csv  # recording, group, animal, start, end")
    if unread := [path.name for path in roles["unreadable"] + roles["text"]]:
        lines.append("# " + _line("Not understood", unread[:20], ""))
    return "\n".join(lines) + "\n"


def draft_tracks(
    annotations: Sequence[Annotation], animals: Sequence[str], fillers: Sequence[str]
) -> list[str]:
    """The lines that keep subjects, streams and overlapping behaviours apart, if any are needed."""
    streams = list(dict.fromkeys(s for a in annotations for s in a.streams if s))
    overlaps = {pair for annotation in annotations for pair in _overlaps(annotation, fillers)}
    across = any(first[0] != second[0] for first, second in overlaps)
    lines, tracks = [], dict[str, dict[str, Any]]()
    acting = len(animals) > 1 and streams and {key(s) for s in streams} <= set(map(key, animals))
    if acting:
        lines.append(_line("subjects", streams, "each is learnt from its own point of view"))
    elif len(streams) > 1 and not across:
        lines.append("# " + _line("stream", streams[0], f"CHECK. Found: {', '.join(streams[:20])}"))
    for stream in streams if across and not acting else [None]:
        labels = sorted(
            {b.label for a in annotations for b in a.bouts if stream in (None, b.stream)}
            - {"", *fillers}
        )
        clashes = {
            frozenset((a[1], b[1])) for a, b in overlaps if a[0] == b[0] and stream in (None, a[0])
        }
        groups = _apart(labels, clashes)
        for group in groups:
            keys: dict[str, Any] = {"stream": stream} if stream else {}
            keys |= {"classes": group} if len(groups) > 1 else {}
            name = " ".join(re.findall(r"\w+", f"{stream or ''} {group[0] * (len(groups) > 1)}"))
            tracks[name[:40].strip() or f"track {len(tracks) + 1}"] = keys
    if len(tracks) > 1:
        lines.append("tracks:  # CHECK. These overlap in time, so each is learnt on its own")
        lines += [f"  {_line(name, keys, '')}" for name, keys in tracks.items()]
    if (
        across
        and not acting
        and len(animals) >= len(streams) > 1
        and annotations[0].format != "Caltech"
    ):
        example = dict(zip(streams, animals, strict=False))
        lines.append(
            "# " + _line("subjects", example, "in place of tracks, if they are the animals")
        )
    return lines


def _overlaps(annotation: Annotation, fillers: Sequence[str]) -> Iterator[tuple[Kind, Kind]]:
    """The pairs of a stream's behaviours that occur at the same time as each other."""
    margin = TOUCHING if annotation.unit == "seconds" else 0
    running: dict[Kind, float] = {}
    for label, start, end, stream, _ in sorted(annotation.bouts, key=lambda bout: bout.start):
        if start < end and label not in ("", *fillers):
            running = {kind: until for kind, until in running.items() if until > start + margin}
            yield from ((kind, (stream, label)) for kind in running if kind != (stream, label))
            running[stream, label] = max(end, running.get((stream, label), 0))


def _apart(labels: Sequence[str], clashes: set[frozenset[str]]) -> list[list[str]]:
    """Few groups of labels, with no clash within any."""
    groups: list[list[str]] = []
    for label in labels:
        free = (g for g in groups if all(frozenset((label, other)) not in clashes for other in g))
        if (group := next(free, None)) is None:
            groups.append(group := [])
        group.append(label)
    return groups


def _first_pose(files: Sequence[Path]) -> Pose | None:
    with suppress(InputError):
        return joined(read_pose(files[0], PoseRecipe().confidence), (), lambda message: None)
    return None


def _line(key: str, value: Any, comment: str) -> str:
    spelled = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, width=1 << 20, sort_keys=False
    )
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
