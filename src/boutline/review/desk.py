"""A study under review. The server passes each request on to this, and holds nothing itself."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from pydantic import ValidationError

from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.core.model_folder import CARD
from boutline.core.track_folders import track_folders
from boutline.data.formats.annotation import OTHER
from boutline.data.opening import description_of, open_dataset
from boutline.data.study.folder import StudyFolder
from boutline.data.study.journal import (
    ACTION,
    Checking,
    Drawing,
    Journal,
    Labelling,
    Naming,
    journal_file,
)
from boutline.data.video import is_video
from boutline.review.colours import COLOURS, NEUTRAL
from boutline.review.learning import Job, Learner
from boutline.review.progress import work_folder
from boutline.review.track import TrackDesk
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.registry import METHODS

COLUMNS = 1600
"""A timeline is sent at this many frames at most."""
LEARN_AFTER = 30
"""A new model is trained whenever this many actions have been added."""


def open_study(path: Path) -> tuple[Path, dict[str, TrackDesk]]:
    """Its dataset.yaml, and each of its tracks."""
    if not (description := description_of(path) if path.exists() else None):
        cause = "this is no study with a dataset.yaml. `boutline inspect --write` saves one."
        raise InputError(cause, path)
    dataset, tracks = open_dataset(description), {}
    journal = Journal(journal_file(description))
    for name in dataset.tracks:
        part = dataset.only(name)
        assert isinstance(part, StudyFolder)
        if not all(is_video(part.file(each)) or part.fps(each) for each in part.names):
            raise InputError("playing takes a frame rate. Set `fps`.", description)
        tracks[name] = TrackDesk(part, journal, work_folder(description))
    return description, tracks


class Desk:
    def __init__(
        self,
        path: Path,
        model: Path | None = None,
        method: str = "boutline",
        settings: Mapping[str, Any] | None = None,
        clip_seconds: float = 2.0,
    ) -> None:
        resolve_settings(METHODS.find(method).settings, None, settings or {})
        if model and not (track_folders(model) or (model / CARD).is_file()):
            raise InputError("this is not a model's folder", model)
        description, self.tracks = open_study(path)
        self.journal, self.work = next(iter(self.tracks.values())).journal, work_folder(description)
        self.job, self.model = Job(description, "", method, settings or {}, clip_seconds), model
        self.learner, self._writing, self._reporting = Learner(), Lock(), Lock()
        self._asked_at: dict[str, int] = {}

    def start(self) -> None:
        """Begin whatever the page needs first: clips, and predictions where they can be made."""
        folders = track_folders(self.model) if self.model else {}
        for number, (name, track) in enumerate(self.tracks.items()):
            if self.model and (name in folders or not (folders or number)):
                self.learner.ask(replace(self.job, track=name, model=self.model))
            elif track.progress.clips is None or (track.dataset.annotated and not track.predicted):
                self.learn(name)

    def track(self, name: str) -> TrackDesk:
        if name not in self.tracks:
            raise InputError(f"there is no track '{name}'")
        return self.tracks[name]

    def state(self) -> dict[str, Any]:
        with self._writing:
            self.journal.refresh()
        doing, faults = self.learner.doing, self.learner.faults
        return {
            "study": self.job.description.resolve().parent.name,
            "version": len(self.journal.actions),
            "colours": COLOURS,
            "neutral": NEUTRAL,
            "learnAfter": LEARN_AFTER,
            "tracks": [
                {"name": name, "doing": doing.get(name, ""), "fault": faults.get(name, "")}
                | track.summary()
                for name, track in self.tracks.items()
            ],
        }

    def timeline(self, track: str, name: str, start: int, end: int) -> dict[str, Any]:
        """Every track's labels, at evenly spaced frames from `start` up to `end`."""
        scene, recording = (
            self.track(track).scenes[name],
            self.track(track).dataset.recording_of(name),
        )
        if not 0 <= start < end <= scene.frames:
            raise InputError(f"{name} has no frames from {start} to {end}")
        count = min(end - start, COLUMNS)
        frames, rows = start + (2 * np.arange(count) + 1) * (end - start) // (2 * count), []
        for each in self.tracks.values():
            if view := next((n for n in (name, recording) if n in each.dataset.index.views), None):
                rows.append(each.timeline(view, frames))
        return {"start": start, "end": end, "count": count, "tracks": rows}

    def act(self, sent: bytes) -> None:
        """Check one of the page's actions, and save it."""
        try:
            action = ACTION.validate_json(sent)
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        track = self.track(action.track)
        known = {"", OTHER, *track.behaviours}
        if isinstance(action, Naming):
            check_limit("classes", len(known), self.journal.path)
        elif isinstance(action, Labelling):
            frames = track.scenes[action.recording].frames
            if not all(
                start < end <= frames and label in known for start, end, label in action.spans
            ):
                raise InputError(f"these frames or labels are not those of {action.recording}")
        elif isinstance(action, Checking):
            draw = self.journal.actions.get(action.draw)
            if not (isinstance(draw, Drawing) and 0 < action.number <= len(draw.checks)):
                raise InputError("there is no such check")
            if action.label not in known:
                raise InputError(f"there is no behaviour '{action.label}'")
        elif isinstance(action, Drawing):
            raise InputError("only Boutline draws checks")
        with self._writing:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            self.journal.add(action.model_copy(update={"time": now}))
        since = len(self.journal.actions) - self._asked_at.get(track.name, -LEARN_AFTER)
        if isinstance(action, Labelling) and min(track.unlearnt, since) >= LEARN_AFTER:
            self.learn(track.name)

    def learn(self, track: str) -> None:
        if not self.learner.is_busy(self.track(track).name):
            self._asked_at[track] = len(self.journal.actions)
            self.learner.ask(replace(self.job, track=track))

    def draw_checks(self, track: str, count: int) -> None:
        from boutline.report.drawing import check

        if not (predicted := self.track(track).predicted):
            raise InputError("checks judge a model's predictions, and there are none yet")
        with self._reporting:
            check(self.job.description, predicted.folder, count=count)

    def report(self, track: str) -> Path:
        """Of the latest predictions, corrected by the checks. With no model, of the annotations."""
        from boutline.report.page import make_report

        predicted, page = self.track(track).predicted, self.track(track).folder / "report.html"
        with self._reporting:
            make_report(self.job.description, predicted.folder if predicted else None, page)
        return page
