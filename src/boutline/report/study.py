"""The labels that a report is about, with where each recording's came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isclose
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boutline.analysis.contrasts import Place
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.track_folders import track_folders
from boutline.data.dataset import Dataset, view_name
from boutline.data.formats.annotation import to_frame
from boutline.data.labels import UNANNOTATED, Labels, run_edges
from boutline.data.opening import open_dataset
from boutline.predictions.labels import predicted_file, read_predicted
from boutline.predictions.manifest import Manifest, read_manifest
from boutline.predictions.probabilities import read_held_out, read_probabilities
from boutline.predictions.receipts import digest
from boutline.report.design import Design

PREDICTED, ANNOTATED = "predicted", "annotated"
TRAINED_ON, EDITED = "predicted, trained on", "predicted, then edited"


class Answer(NamedTuple):
    """A check, placed in its recording."""

    frame: int
    label: str
    """Empty where it could not be judged."""
    seconds: float
    """The time that it stands for."""


class KeptAsRuns:
    """A field of labels that takes the memory of its bouts, rather than that of its frames."""

    def __set__(self, session: Session, labels: Labels) -> None:
        starts, ends = run_edges(labels)
        vars(session)["runs"] = labels[starts], (ends - starts).astype(np.int32)

    def __get__(self, session: Session, owner: type) -> Labels:
        labels: Labels = np.repeat(*vars(session)["runs"])
        labels.flags.writeable = False
        return labels


@dataclass(frozen=True, eq=False)
class Session:
    """One recording."""

    name: str
    labels: Labels
    source: str
    fps: float | None
    group: str
    animal: str
    """Empty where the metadata does not say, as is `group`."""
    annotation: Labels | None = None
    """To show beside a prediction, and to validate it. It never enters a measure."""
    held_out: Labels | None = None
    """If the model learnt this recording: the prediction of one that had not."""
    about: Mapping[str, str] = field(default_factory=dict)
    """Its row of the metadata."""
    first: int = 0
    """The frame of the file at which `labels` begin."""
    answers: Sequence[Answer] = ()

    @property
    def rate(self) -> float:
        """Frames per unit of time: the second, or else the frame."""
        return self.fps or 1.0

    @property
    def untracked(self) -> Array:
        """(frames,): where a prediction has no behaviour, as the animals could not be seen."""
        lost: Array = (self.labels == UNANNOTATED) & (self.source != ANNOTATED)
        return lost

    @cached_property
    def observed(self) -> float:
        """The time that is tracked."""
        return np.count_nonzero(~self.untracked) / self.rate


setattr(Session, "labels", KeptAsRuns())  # noqa: B010 (to its users it is an array)


@dataclass(frozen=True, eq=False)
class Study:
    title: str
    sessions: list[Session]
    """Either all have a frame rate, or none has."""
    classes: tuple[str, ...]
    ignore: tuple[str, ...]
    manifest: Manifest | None = None
    notes: list[str] = field(default_factory=list)
    track: str = ""
    """Empty if the report has no other, as is `subject`."""
    subject: str = ""
    folder: Path | None = None
    """Of the predictions."""
    design: Design = field(default_factory=Design)

    def place(self, session: Session) -> Place:
        """A recording with no group has no level of any factor."""
        place = self.design.place(session.name, session.about)
        return place if session.group else place._replace(levels=("",) * len(place.levels))

    def probabilities(self, session: Session) -> Array:
        """(frames, classes). Where the labels come without any, they stand for themselves."""
        name = view_name(
            session.about.get("recording", session.name), session.about.get("subject", "")
        )
        ours = self.folder if self.manifest and session.source != EDITED else None
        found = read_probabilities(ours, name, self.classes) if ours else None
        if found is None or len(found) < session.first + len(session.labels):
            return np.eye(len(self.classes), dtype=np.float32)[session.labels]
        return found[session.first :][: len(session.labels)]

    @cached_property
    def never_predicted(self) -> Array:
        """(classes,): whether a model gave no frame this label."""
        seen = sum(
            np.bincount(s.labels + 1, minlength=len(self.classes) + 1) for s in self.sessions
        )
        return (np.asarray(seen)[1:] == 0) & self.predicted

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, [self.track, self.subject]))

    def by_subject(self, dataset: Dataset) -> list[Study]:
        """What a resident does is not pooled with what an intruder does."""
        parts: dict[str, list[Session]] = {}
        for session in self.sessions:
            subject = dataset.metadata.get(session.name, {}).get("subject", "")
            parts.setdefault(subject, []).append(
                replace(session, name=dataset.recording_of(session.name))
            )
        return [
            replace(self, sessions=sessions, subject=name, notes=[*self.notes])
            for name, sessions in parts.items()
        ]

    @property
    def timed(self) -> bool:
        return self.sessions[0].fps is not None

    @property
    def predicted(self) -> bool:
        return self.sessions[0].source != ANNOTATED


def listed(names: Sequence[str], most: int = 12) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def open_tracks(
    dataset: Dataset | Path | str, predictions: Path | None, fps: float | None
) -> dict[str, tuple[Dataset, Path | None]]:
    """Each track to report, as a dataset of its own, with its folder of predictions."""
    if not predictions:
        opened = dataset if isinstance(dataset, Dataset) else open_dataset(dataset, fps=fps)
        return {name: (opened.only(name), None) for name in opened.tracks}
    parts: dict[str, tuple[Dataset, Path | None]] = {}
    for name, folder in (track_folders(predictions) or {"": predictions}).items():
        manifest = read_manifest(folder)
        recipe, track = (manifest.recipe, manifest.track or None) if manifest else (None, None)
        if isinstance(dataset, Dataset):
            opened = dataset
        else:
            opened = open_dataset(dataset, recipe, fps=fps, track=track)
        parts[name] = opened.only(track if track in opened.tracks else None), folder
    return parts


def load_study(
    dataset: Dataset, folder: Path | None, fps: float | None = None, design: Design | None = None
) -> Study:
    """The predictions in `folder`, or with no folder the annotations: never some of each."""
    manifest = _manifest(folder) if folder else None
    classes, ignore = (manifest or dataset).classes, (manifest or dataset).ignore
    if manifest and folder:
        manifest.check_current(
            {name: dataset.file(name) for name in dataset.names}, folder, anywhere=True
        )
        if manifest.scripted and dataset.has_groups:
            cause = "these labels were leant to a script, which would pull the groups together."
            raise InputError(f"{cause} Run `boutline predict` again, and it uses none.", folder)
    notes: list[str] = []
    sessions, retimed, design = [], [], design or Design()
    held_out = read_held_out(folder, manifest.model) if folder and manifest else {}
    for name in dataset.names:
        if folder and not predicted_file(folder, name):
            continue
        entry = manifest.recordings.get(name) if manifest else None
        if folder:
            labels, source = read_predicted(folder, name, classes), _source(folder, name, manifest)
            annotation = _annotation(dataset, name, classes, notes)
        elif (found := dataset.labels(name)) is not None and (found != UNANNOTATED).any():
            labels, source, annotation = found, ANNOTATED, None
        else:
            continue
        stated = dataset.fps(name) or fps
        rate = entry.fps if entry and entry.fps and not fps else stated
        if rate and stated and not isclose(rate, stated, rel_tol=1e-3):
            retimed.append(name)
        row = dataset.metadata.get(name, {})
        group, animal, unlearnt = design.group(row), row.get("animal", ""), held_out.get(name)
        sessions.append(
            Session(name, labels, source, rate, group, animal, annotation, unlearnt, row)
        )

    if not sessions and folder:
        raise InputError("it holds no prediction for any of the dataset's recordings", folder)
    if not sessions:
        raise InputError("nothing is annotated. Name a folder of predictions too.", dataset.root)
    present = {session.name for session in sessions}
    if absent := [name for name in dataset.names if name not in present]:
        kind = "prediction" if folder else "annotation"
        notes.append(f"Left out, having no {kind}: {listed(absent)}.")
    if manifest and (extra := sorted(set(manifest.recordings) - set(dataset.names))):
        notes.append(f"Left out, being predicted but not in the dataset: {listed(extra)}.")
    entries = manifest.recordings if manifest else {}
    if odd := [f"{name} ({e.doubt})" for name, e in entries.items() if e.doubt and name in present]:
        notes.append(
            f"Unlike the training data, so their labels are not to be trusted: {listed(odd)}."
        )
    if edited := [session.name for session in sessions if session.source == EDITED]:
        notes.append(f"These label files were edited after they were predicted: {listed(edited)}.")
    if retimed:
        notes.append(
            f"Predicted at another frame rate than the dataset has: {listed(retimed)}. Times "
            "follow the predictions' rate. If that was wrong, predict again."
        )
    sessions = _within_spans(sessions, dataset, notes)
    if lost := [f"{s.name} ({share:.0%})" for s in sessions if (share := s.untracked.mean()) > 0.1]:
        notes.append(f"Over a tenth is untracked, and left out of every measure: {listed(lost)}.")
    if not all(session.fps for session in sessions):
        notes.append("The frame rate is not known, so time is counted in frames. Give --fps.")
        sessions = [replace(session, fps=None) for session in sessions]
    title = dataset.root.resolve().name
    return Study(title, sessions, classes, ignore, manifest, notes, folder=folder, design=design)


def measured_spans(dataset: Dataset) -> dict[str, Mapping[str, str]]:
    """The metadata's starts and ends by recording, unless they only say what was annotated."""
    spans, annotated = _spans(dataset), set(dataset.annotated)
    if set(spans) <= annotated and set(spans) != set(dataset.names):
        return {}
    return {dataset.recording_of(name): row for name, row in spans.items()}


def _spans(dataset: Dataset) -> dict[str, Mapping[str, str]]:
    rows = {name: dataset.metadata.get(name, {}) for name in dataset.names}
    return {name: row for name, row in rows.items() if {"start", "end"} & set(row)}


def _within_spans(sessions: list[Session], dataset: Dataset, notes: list[str]) -> list[Session]:
    spans = _spans(dataset)
    if not spans:
        return sessions
    others = any(s.name not in spans and s.source != ANNOTATED for s in sessions)
    if others and set(spans) <= set(dataset.annotated):
        notes.append(
            "Only annotated recordings have a start or end in the metadata, so these are taken to "
            "say what was annotated. The measures cover whole recordings."
        )
        return sessions
    notes.append("Time runs from the start to the end that the metadata gives a recording.")
    return [_cut(s, spans[s.name]) if s.name in spans else s for s in sessions]


def frames_of(span: Mapping[str, str], fps: float) -> slice:
    """Those between the metadata's `start` and `end`, of which either may be absent."""
    edges = (to_frame(float(span[key]) * fps) if key in span else None for key in ("start", "end"))
    return slice(*edges)


def _cut(session: Session, span: Mapping[str, str]) -> Session:
    """The part between a `start` and an `end` in seconds."""
    if not session.fps:
        raise InputError("the metadata's start and end are seconds. Give --fps.")
    part = frames_of(span, session.fps)
    if not len(session.labels[part]):
        raise InputError(f"the metadata's start and end leave nothing of '{session.name}'")
    annotation, held_out = (
        y if y is None else y[part] for y in (session.annotation, session.held_out)
    )
    cut = replace(session, labels=session.labels[part], first=part.start or 0)
    return replace(cut, annotation=annotation, held_out=held_out)


def _manifest(folder: Path) -> Manifest | None:
    if not folder.is_dir():
        raise InputError("there is no such folder of predictions", folder)
    manifest = read_manifest(folder)
    if manifest and not manifest.finished:
        raise InputError("`boutline predict` has not finished here. Run it again.", folder)
    return manifest


def _source(folder: Path, name: str, manifest: Manifest | None) -> str:
    if not manifest:
        return PREDICTED
    entry, path = manifest.recordings.get(name), predicted_file(folder, name)
    if not entry or not path or digest(path.read_bytes()) != entry.digest:
        return EDITED
    return TRAINED_ON if name in manifest.labelled else PREDICTED


def _annotation(
    dataset: Dataset, name: str, classes: tuple[str, ...], notes: list[str]
) -> Labels | None:
    """In the model's classes. One that the model lacks shows as not annotated."""
    try:
        labels = dataset.labels(name)
    except InputError as error:
        notes.append(f"An annotation is not shown. {error}")
        return None
    ids = [classes.index(label) if label in classes else UNANNOTATED for label in dataset.classes]
    return None if labels is None else np.array([*ids, UNANNOTATED], np.int16)[labels]
