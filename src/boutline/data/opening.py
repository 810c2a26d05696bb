"""The one door to data: any folder as a `Dataset`, any single file as a `Recording`.

Each kind is imported on use, so that the MS-TCN layout needs no pandas.
"""

from __future__ import annotations  # Else `inspect.signature` asks for types not yet imported.

from pathlib import Path
from typing import TYPE_CHECKING

from boutline.core.arguments import as_path, check_optional, wrong_type
from boutline.core.errors import InputError, did_you_mean
from boutline.data.benchmarks.mstcn import MstcnFolder, is_mstcn
from boutline.data.benchmarks.prepared import INDEX, PreparedFolder
from boutline.data.dataset import Dataset
from boutline.data.labels import MAIN_TRACK
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording

if TYPE_CHECKING:
    from boutline.data.study.folder import StudyFolder

DESCRIPTIONS = ("dataset.yaml", "dataset.yml")


def open_dataset(
    path: Path | str,
    recipe: Recipe | None = None,
    *,
    fps: float | None = None,
    track: str | None = None,
) -> Dataset:
    """The dataset in a folder, or the one that a YAML file describes.

    With a model's `recipe`, the files are read as that model's were. A plain folder of them, or a
    single one, then serves too, and faults in annotations are shown but stop nothing. `fps` is
    the files' frame rate, in place of the one in dataset.yaml. With a `track`, a dataset.yaml's
    other tracks are not read.
    """
    path = as_path("dataset", path, "a path (arrays go to `boutline.Segmenter`)")
    check_optional(float, fps=fps)
    if not (recipe is None or isinstance(recipe, Recipe)):
        raise wrong_type("recipe", "a model's `card.recipe`", recipe)
    if not path.exists():
        raise InputError("there is no such file or folder", path)
    if not description_of(path):
        if (path / INDEX).is_file():
            return PreparedFolder.open(path, recipe)
        from_lab = recipe and (recipe.kind != "array" or recipe.source_fps or recipe.columns)
        if is_mstcn(path) and not (from_lab and not (path / "mapping.txt").exists()):
            return MstcnFolder.open(path, recipe)
        if not recipe:
            cause = "there is no dataset.yaml here, and this is not the MS-TCN layout. "
            raise InputError(
                cause + "`boutline inspect` prints a dataset.yaml to start from.", path
            )

    from boutline.core.progress import note
    from boutline.data.study.tracks import StudyWithTracks

    parts = open_tracks(path, recipe, fps, track)
    problems = list(dict.fromkeys(p for part in parts.values() for p in part.index.problems))
    if problems and not recipe:
        raise InputError("\n".join(problems))
    for message in dict.fromkeys(
        [*problems, *(n for part in parts.values() for n in part.index.notes)]
    ):
        note(message)
    for part in parts.values():
        part.quiet = False
    return StudyWithTracks.of(parts) if len(parts) > 1 else next(iter(parts.values()))


def description_of(path: Path) -> Path | None:
    """The dataset.yaml that `path` is, or holds."""
    if path.is_file():
        return path if path.suffix.lower() in (".yaml", ".yml") else None
    return next((path / name for name in DESCRIPTIONS if (path / name).is_file()), None)


def open_tracks(
    path: Path, recipe: Recipe | None = None, fps: float | None = None, track: str | None = None
) -> dict[str, StudyFolder]:
    """A lab's dataset track by track, with problems and notes collected in each index, not shown.

    A `track` that the dataset lacks is an error, or with a model's `recipe` has no annotations.
    """
    from boutline.data.study.description import Description
    from boutline.data.study.discovery import files_to_predict
    from boutline.data.study.folder import StudyFolder
    from boutline.data.study.index import StudyIndex

    notes: list[str] = []
    if file := description_of(path):
        root, about = file.parent, Description.load(file)
    else:
        assert recipe
        root = path if path.is_dir() else path.parent
        files = files_to_predict(path, recipe, notes.append) if path.is_dir() else [path]
        about = Description(features=tuple(str(file.relative_to(root)) for file in files))
    if fps is not None:
        about = about.changed({"fps": fps})
    names = [track] if track else list(about.tracks) or [MAIN_TRACK]
    parts, lengths = {}, dict[str, int]()
    for name in names:
        described = about.of_track(name, file) if name in about.tracks else about
        if name not in (known := about.tracks or [MAIN_TRACK]):
            if not recipe:
                raise InputError(f"there is no track '{name}'. {did_you_mean(name, known)}", path)
            described = about.model_copy(update={"annotations": (), "watched": None})
        if recipe:
            subjects = recipe.pose.subjects if recipe.pose else {}
            described = described.model_copy(update={"subjects": subjects})
        index = StudyIndex(described, root, file)
        index.notes, index.tracks = index.notes + notes, list(known)
        unrated = any("fps" not in index.metadata.get(name, {}) for name in index.sources)
        if recipe and recipe.source_fps and not about.fps and unrated:
            index.about = index.about.model_copy(update={"fps": recipe.source_fps})
            index.notes.append(_assumed(recipe))
        parts[name] = StudyFolder.open(index, recipe, name, lengths)
    return parts


def read_features(
    path: Path | str, recipe: Recipe | None = None, fps: float | None = None
) -> tuple[Recording, Recipe]:
    """One file of pose, features or video, with the recipe that it was read by."""
    from boutline.core.progress import note
    from boutline.data.extractor import Source
    from boutline.data.sources import EXTRACTORS, kind_of, read_source
    from boutline.data.study.description import Description
    from boutline.data.study.pairing import recording_name

    path = Path(path)
    about = Description.parse({"features": path.name, "fps": fps})
    if recipe and recipe.source_fps and not fps:
        note(_assumed(recipe))
        fps = recipe.source_fps
    source = Source(path, fps)
    recipe = recipe or EXTRACTORS[kind_of(path)].recipe(source, about, ())
    return read_source(source, recording_name(path.name), recipe), recipe


def _assumed(recipe: Recipe) -> str:
    return (
        f"Taking the frame rate to be {recipe.source_fps:g} fps, as in the model's training files. "
        "If it is another, give --fps."
    )
