"""One track of a study under review: its labels, its predictions, and what to look at next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.dataset import view_name
from boutline.data.formats.annotation import OTHER
from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.study.folder import StudyFolder
from boutline.data.study.journal import Drawing, Journal, Labelling, Naming, Undoing
from boutline.review.media import Scenes
from boutline.review.predicted import Predicted
from boutline.review.progress import Progress

Item = dict[str, Any]
"""Something to look at: a `recording`, with the frames from `start` up to `end`."""

MOST_ITEMS = 500


class TrackDesk:
    def __init__(self, dataset: StudyFolder, journal: Journal, work: Path) -> None:
        self.dataset, self.journal, self.name = dataset, journal, dataset.track_named(None)
        self.folder, self.scenes = work / self.name, Scenes(dataset, work / "points")
        self._predicted = lru_cache(1)(Predicted)
        self.fps = cache(self._fps)
        self.labels_in_files = lru_cache(16)(dataset.labels_in_files)

    @property
    def progress(self) -> Progress:
        return Progress.load(self.folder)

    @property
    def predicted(self) -> Predicted | None:
        name = self.progress.predictions
        return (
            self._predicted(self.folder / name) if name and (self.folder / name).is_dir() else None
        )

    @property
    def behaviours(self) -> list[str]:
        """In an order that a new one does not disturb, as each has its key. `other` is not one."""
        of_model = predicted.manifest.classes if (predicted := self.predicted) else ()
        names = [*self.dataset.index.behaviours, *of_model]
        typed = [naming.label for naming in self.journal.of(Naming, self.name)]
        typed += [label for action in self._labellings() for *_, label in action.spans]
        for label in dict.fromkeys(typed):
            names.append(self.dataset.label_named(label, names))
        return [name for name in dict.fromkeys(names) if name not in ("", OTHER)]

    @property
    def unlearnt(self) -> int:
        """How many actions on its labels the latest model has not seen."""
        later = list(self.journal.actions.values())[self.progress.learnt :]
        own = (action for action in later if action.track == self.name)
        targets = (self.journal.actions.get(a.target) if isinstance(a, Undoing) else a for a in own)
        return sum(isinstance(target, Labelling) for target in targets)

    def summary(self) -> dict[str, Any]:
        progress, drawn = self.progress, list(self.journal.of(Drawing, self.name))
        answered = self.journal.answers().keys()
        return {
            "behaviours": self.behaviours,
            "clips": progress.clips is not None and hash(tuple(progress.clips)) % 10**9 + 1,
            "predictions": progress.predictions if self.predicted else "",
            "rounds": [each.model_dump() for each in progress.rounds],
            "unlearnt": self.unlearnt,
            "seconds": self._seconds_labelled(),
            "has_files": bool(self.dataset.index.annotations),
            "drawn": sum(len(draw.checks) for draw in drawn),
            "checked": sum((d.id, c.number) in answered for d in drawn for c in d.checks),
        }

    def queue(self, mode: str, behaviour: str | None = None) -> list[Item]:
        if mode == "watch":
            return [{"recording": name, "start": 0, "end": None} for name in self.dataset.names]
        queues = {
            "annotate": self._clips,
            "check": self._checks,
            "correct": lambda: self._bouts(behaviour),
        }
        if mode not in queues:
            raise InputError(f"there is no mode '{mode}'")
        return list(islice(queues[mode](), MOST_ITEMS))

    def timeline(self, name: str, frames: Array) -> dict[str, Any]:
        """The labels of the user's files and of the model at these frames, and the journal's."""
        predicted, classes = self.predicted, self.dataset.classes
        in_files = (
            self.labels_in_files(name)[frames]
            if name in self.dataset.index.annotations
            else frames[:0]
        )
        labels, confidence = predicted.at(name, frames) if predicted else (frames[:0], frames[:0])
        known = [*self.behaviours, OTHER]
        actions = [
            {
                "id": a.id,
                "spans": [(*s[:2], self.dataset.label_named(s[2], known)) for s in a.spans],
            }
            for a in self._labellings()
            if a.recording == name
        ]
        return {
            "track": self.name,
            "files": {"classes": classes, "labels": in_files.tolist()},
            "model": {
                "classes": predicted.manifest.classes if predicted else [],
                "labels": labels.tolist(),
            },
            "confidence": np.round(confidence, 2).tolist(),
            "actions": actions,
        }

    @property
    def annotated_names(self) -> list[str]:
        known = {*self.dataset.index.annotations, *self._spans()}
        return [name for name in self.dataset.names if name in known]

    def annotated(self, name: str, classes: Sequence[str]) -> Labels:
        """(frames,) indices into `classes`: the user's files, under all that the journal holds."""
        self.scenes[name]  # Opening it tells the dataset its length.
        numbers = defaultdict(lambda: UNANNOTATED, {label: i for i, label in enumerate(classes)})
        labels = np.array([numbers[c] for c in (*self.dataset.classes, "")])[
            self.labels_in_files(name)
        ]
        for start, end, label in self._spans()[name]:
            labels[start:end] = numbers[self.dataset.label_named(label, classes)]
        return labels

    def _labellings(self) -> Iterator[Labelling]:
        known = self.dataset.index.views
        return (a for a in self.journal.of(Labelling, self.name) if a.recording in known)

    def _spans(self) -> dict[str, list[tuple[int, int, str]]]:
        spans = defaultdict[str, list](list)
        for action in self._labellings():
            spans[action.recording] += action.spans
        return spans

    def _seconds_labelled(self) -> float:
        """Frames that were labelled twice count once."""
        seconds = 0.0
        for name, spans in self._spans().items():
            reached = frames = 0
            for start, end, _ in sorted(spans):
                frames, reached = frames + max(0, end - max(start, reached)), max(reached, end)
            seconds += frames / self.fps(name)
        return seconds

    def _fps(self, name: str) -> float:
        return self.dataset.fps(name) or 1.0

    def _clips(self) -> Iterator[Item]:
        spans = self._spans()
        for name, start, end in self.progress.clips or ():
            if name in self.dataset.index.views and not _touches(spans[name], start, end):
                yield {"recording": name, "start": start, "end": end}

    def _bouts(self, behaviour: str | None) -> Iterator[Item]:
        """A recording that the user's files annotate whole needs no correcting.

        Training reads every recording that has a label, so only the sample's bouts are offered.
        """
        spans, index, sample = self._spans(), self.dataset.index, set(self.progress.sample)
        names = {n for n in self.dataset.names if self.dataset.recording_of(n) in sample}
        whole = {name for name in index.annotations if not self.dataset.watched(name)}
        for bout in predicted.bouts(behaviour, names) if (predicted := self.predicted) else ():
            name, middle = bout.recording, (bout.start + bout.end) // 2
            if (
                name in index.views
                and name not in whole
                and not _touches(spans[name], bout.start, middle + 1)
            ):
                yield bout._asdict()

    def _checks(self) -> Iterator[Item]:
        answered = self.journal.answers()
        for draw in self.journal.of(Drawing, self.name):
            for check in draw.checks:
                name = view_name(check.recording, check.subject)
                if (draw.id, check.number) not in answered and name in self.dataset.index.views:
                    frame, place = (
                        int(check.time_s * self.fps(name)),
                        {"draw": draw.id, "number": check.number},
                    )
                    yield {"recording": name, "start": frame, "end": frame + 1, **place}


def _touches(spans: list[tuple[int, int, str]], start: int, end: int) -> bool:
    return any(first < end and start < last for first, last, _ in spans)
