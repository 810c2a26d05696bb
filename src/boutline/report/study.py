"""The labels that a report is about, with where each recording's came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isclose
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.dataset import Dataset
from boutline.data.formats.annotation import to_frame
from boutline.data.labels import UNANNOTATED, Labels
from boutline.predictions.labels import predicted_file, read_predicted
from boutline.predictions.manifest import Manifest, read_manifest
from boutline.predictions.receipts import digest

PREDICTED, ANNOTATED = "predicted", "annotated"
TRAINED_ON, EDITED = "predicted, trained on", "predicted, then edited"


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
    """To show beside a prediction. It never enters a measure."""

    @property
    def rate(self) -> float:
        """Frames per unit of time: the second, or else the frame."""
        return self.fps or 1.0

    @cached_property
    def untracked(self) -> Array:
        """(frames,): where a prediction has no behaviour, as the animals could not be seen."""
        lost: Array = (self.labels == UNANNOTATED) & (self.source != ANNOTATED)
        return lost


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

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, [self.track, self.subject]))

    def by_subject(self, dataset: Dataset) -> list["Study"]:
        """What a resident does is not pooled with what an intruder does."""
        parts: dict[str, list[Session]] = {}
        for session in self.sessions:
            subject = dataset.metadata.get(session.name, {}).get("subject", "")
            parts.setdefault(subject, []).append(
                replace(session, name=dataset.recording_of(session.name))
            )
        return [replace(self, sessions=sessions, subject=name) for name, sessions in parts.items()]

    @property
    def timed(self) -> bool:
        return self.sessions[0].fps is not None

    @property
    def predicted(self) -> bool:
        return self.sessions[0].source != ANNOTATED


def listed(names: Sequence[str], most: int = 12) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def load_study(dataset: Dataset, folder: Path | None, fps: float | None = None) -> Study:
    """The predictions in `folder`, or with no folder the annotations: never some of each."""
    manifest = _manifest(folder) if folder else None
    classes, ignore = (manifest or dataset).classes, (manifest or dataset).ignore
    if manifest and folder:
        manifest.check_current(
            {name: dataset.file(name) for name in dataset.names}, folder, anywhere=True
        )
    notes: list[str] = []
    sessions, retimed = [], []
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
        group, animal = (dataset.metadata.get(name, {}).get(key, "") for key in ("group", "animal"))
        sessions.append(Session(name, labels, source, rate, group, animal, annotation))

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
    return Study(dataset.root.resolve().name, sessions, classes, ignore, manifest, notes)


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
    annotation = None if session.annotation is None else session.annotation[part]
    return replace(session, labels=session.labels[part], annotation=annotation)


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
