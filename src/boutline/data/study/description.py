"""dataset.yaml: where a lab's files are, and how to read them."""

import glob
import os
import re
import unicodedata
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import read_text
from boutline.core.settings import Section
from boutline.data.arena import Arena
from boutline.data.formats.annotation import OTHER
from boutline.data.recipe import AudioRecipe, PoseRecipe
from boutline.data.video_recipe import VideoRecipe

Name = Annotated[str, AfterValidator(lambda name: unicodedata.normalize("NFC", name).strip())]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
"""One name, or a list of them."""

TRACK_KEYS = (
    *("annotations", "stream", "rater", "subjects", "watched", "gaps", "points", "unclosed"),
    *("classes", "drop", "rename", "unannotated", "priority", "ignore"),
    *("units", "first_frame", "last_frame"),
)
"""The keys that are about annotations, which each track may set for itself."""


def _as_mapping(subjects: Any) -> Any:
    """Subjects that are only listed have the names of their animals."""
    subjects = [subjects] if isinstance(subjects, str) else subjects
    return (
        {str(name): name for name in subjects} if isinstance(subjects, list | tuple) else subjects
    )


def _usable_in_paths(named: dict[str, Any]) -> dict[str, Any]:
    for name in named:
        if not re.fullmatch(r"\w([\w .+-]{0,60}[\w+-])?", name) or re.fullmatch(RESERVED, name):
            raise ValueError(f"'{name}' cannot name a file. Use letters, digits, spaces and dashes")
    if len({name.casefold() for name in named}) < len(named):
        raise ValueError("two names differ only in their letter case")
    return named


RESERVED = r"(?i)con|prn|aux|nul|com\d|lpt\d|.*\.(json|csv|safetensors)"
InPaths = AfterValidator(_usable_in_paths)


class Description(Section):
    features: Names = Field(min_length=1)
    """Patterns for the pose, feature or video files, one file per recording."""
    annotations: Names = ()
    """Patterns for the annotation files."""
    fps: float | None = Field(default=None, ge=1e-6, le=1e6)
    """Frames per second of the pose or feature files."""
    metadata: str | None = None
    """A table with a row per recording."""
    videos: Names = ()
    """Patterns for the videos that `review` shows, named as their recordings are."""
    stream: Names = ()
    """The streams, tiers or subjects to read. By default, all."""
    rater: Names = ()
    """Whose annotations to read where a recording has several, the preferred first."""
    subjects: Annotated[dict[Name, Name], BeforeValidator(_as_mapping), InPaths] = Field(
        default_factory=dict
    )
    """The subjects that are labelled one by one, each with its animal in the pose files."""
    tracks: Annotated[dict[Name, dict[str, Any]], InPaths] = Field(default_factory=dict)
    """Sets of behaviours that may overlap each other, each with its own `TRACK_KEYS`."""
    watched: str | None = None
    """A table of the stretches that were annotated, or `all`."""
    classes: Names = ()
    """The behaviours, in order. Any other name is then an error. By default, those found."""
    drop: Names = ()
    """Labels to leave out, so that their time counts as a gap."""
    rename: dict[Name, Name] = Field(default_factory=dict)
    """Labels to be read as others."""
    unannotated: Names = ()
    """Labels that mean "not annotated"."""
    priority: Names = ()
    """Which behaviour wins where several overlap, the strongest first."""
    gaps: Literal["other", "unannotated"] = "other"
    """What the time between bouts is."""
    ignore: Names | None = None
    """Classes left out of Edit and F1. By default, `other`."""
    points: float = Field(default=0, ge=0)
    """The seconds that a point event lasts. With 0, point events are left out."""
    unclosed: Literal["error", "end"] = "error"
    """What a START with no STOP is: a fault, or a bout that lasts to the recording's end."""
    units: Literal["seconds", "frames", "ms", "minutes"] | None = None
    """Of a plain table's start and end, where its header does not say."""
    first_frame: int = Field(default=0, ge=0, le=1)
    """The number that a plain table of bouts gives to the first frame."""
    last_frame: Literal["included", "excluded"] | None = None
    """Whether the end frame of a plain table's bout belongs to it."""
    splits: Annotated[int, Field(ge=2, le=1000)] | dict[int, Names] | None = None
    """How many splits to deal the recordings into, or each split's test recordings."""
    columns: Names = ()
    """The columns to read from feature tables. By default, all but frame, time and behaviours."""
    pose: PoseRecipe = PoseRecipe()
    arenas: dict[Name, Arena] = Field(default_factory=dict)
    """By a recording's name, or a pattern for several: where its arena differs from `pose`."""
    video: VideoRecipe = VideoRecipe()
    audio: AudioRecipe = AudioRecipe()

    @field_validator("tracks")
    @classmethod
    def _about_annotations(cls, tracks: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name, keys in tracks.items():
            for key in set(keys) - set(TRACK_KEYS):
                raise ValueError(f"'{name}' cannot set '{key}'. {did_you_mean(key, TRACK_KEYS)}")
        return tracks

    def of_track(self, track: str, file: Path | None = None) -> Self:
        """One track as a dataset of its own. Behaviours that only the others list are dropped."""
        shared = self.model_dump(exclude={"tracks"})
        each = {
            name: self.parse(shared | keys, f"{file}, track {name}")
            for name, keys in self.tracks.items()
        }
        chosen = each.pop(track)
        siblings = (other for other in each.values() if other.annotations == chosen.annotations)
        elsewhere = [name for other in siblings for name in other.classes if name != OTHER]
        dropped = [name for name in elsewhere if name not in chosen.classes]
        return chosen.model_copy(update={"drop": (*chosen.drop, *dropped)})

    def arena_of(self, recording: str) -> Arena:
        """A later entry of `arenas` wins over an earlier one."""
        arena = Arena().overlaid(self.pose)
        for pattern, differing in self.arenas.items():
            if is_named(recording, pattern):
                arena = arena.overlaid(differing)
        return arena

    @property
    def pose_recipe(self) -> PoseRecipe:
        """`pose` for a model to keep. A place that differs by recording is left open in it."""
        arenas, pose = self.arenas.values(), self.pose
        changes = {
            "objects": pose.objects | {name: None for arena in arenas for name in arena.objects},
            "zones": pose.zones | {name: () for arena in arenas for name in arena.zones},
            "pixels_per_cm": None,
            "subjects": self.subjects,
        }
        return pose.model_copy(update=changes)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:  # every value as text, so that behaviours named `no` or `01` keep their names
            values = yaml.load(read_text(path), _TextLoader)
        except yaml.YAMLError as error:
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
            advice = " A pattern that starts with * needs quotes." if "alias" in str(error) else ""
            cause = f"this is not valid YAML ({problem}).{advice}"
            raise InputError(cause, path, mark and mark.line + 1) from None
        if not isinstance(values, dict):
            raise InputError("expected keys and values, such as `features: pose/*.csv`", path)
        return cls.parse({k: v for k, v in values.items() if v not in ("", "null", "~")}, path)


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for i, (key, _) in enumerate(node.value):
            if key.value in keys[:i]:
                cause = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=cause, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def is_named(recording: str, pattern: str) -> bool:
    return recording == pattern or fnmatchcase(recording.casefold(), pattern.casefold())


def natural(name: object) -> list[Any]:
    """A sorting key under which 2 comes before 10."""
    return [int(s) if i % 2 else s for i, s in enumerate(re.split(r"(\d{1,100})", str(name)))]


def matching(pattern: str, root: Path) -> list[Path]:
    """The files that a pattern or a folder names, without hidden ones and Office's lock files."""
    pattern = os.path.expanduser(pattern.replace("\\", "/"))  # noqa: PTH111
    if (root / pattern).is_file():
        return [root / pattern]
    if (root / pattern).is_dir():
        pattern = f"{glob.escape(pattern)}/*"
    elif (ending := re.search(r"(\.[A-Za-z]\w*)+$", pattern)) is not None:  # .CSV is .csv
        either = re.sub("[A-Za-z]", lambda c: f"[{c[0].lower()}{c[0].upper()}]", ending[0])
        pattern = pattern[: ending.start()] + either
    found = (root / path for path in glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    return sorted((p for p in found if not p.is_dir() and not p.name.startswith("~$")), key=natural)
