"""Suggesting, training and predicting, in a process of its own so that the page never waits."""

import multiprocessing
import os
import shutil
import signal
import time
import traceback
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from boutline import api
from boutline.core.errors import InputError
from boutline.core.progress import console
from boutline.core.track_folders import track_folders
from boutline.data.labels import UNANNOTATED
from boutline.data.opening import open_dataset
from boutline.data.reading import each_recording
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.study.folder import StudyFolder
from boutline.review.progress import Progress, Round, work_folder
from boutline.segmentation.methods.forest import QUICK

if TYPE_CHECKING:
    from boutline.segmentation.model import Model

CLIPS = 100
"""This many are suggested at a time."""
PREDICTING, PATIENCE = "Predicting", 60
"""After this many seconds of predicting a large study, new labels come first."""


@dataclass(frozen=True)
class Job:
    description: Path
    track: str
    method: str
    settings: Mapping[str, Any]
    clip_seconds: float
    model: Path | None = None
    """The user's own, to start from. Without it, the job learns from what is annotated."""


class Learner:
    """Runs jobs one after the other. A process that dies is replaced for the next."""

    def __init__(self) -> None:
        self.doing: dict[str, str] = {}
        """For each track that has a job: what is going on."""
        self.faults: dict[str, str] = {}
        """Why a track's last job failed."""
        self._jobs = Queue[Job]()
        self._process: Any = None
        self._since = time.monotonic()
        Thread(target=self._attend, daemon=True).start()

    def is_busy(self, track: str) -> bool:
        slow = self.doing.get(track) == PREDICTING and time.monotonic() - self._since > PATIENCE
        return track in self.doing and not slow

    def ask(self, job: Job) -> None:
        if not self.is_busy(job.track):
            if job.track in self.doing:
                self.stop()
            self.doing[job.track] = "Starting"
            self.faults.pop(job.track, None)
            self._jobs.put(job)

    def stop(self) -> None:
        if self._process:
            self._process.kill()

    def _attend(self) -> None:
        context = multiprocessing.get_context("spawn")
        while job := self._jobs.get():
            if not (self._process and self._process.is_alive()):
                ours, theirs = context.Pipe()
                self._process = context.Process(target=_work, args=[theirs], daemon=True)
                self._process.start()
                theirs.close()
            self.doing[job.track] = "Starting"
            self.faults.pop(job.track, None)
            try:
                ours.send(job)
                while isinstance(news := ours.recv(), str):
                    self.doing[job.track], self._since = news, time.monotonic()
                self.faults |= {job.track: news[0]} if news else {}
            except EOFError, OSError:
                self.faults[job.track] = "The training was stopped, perhaps for lack of memory."
                self._process.join()
            self.doing.pop(job.track, None)


def _work(server: Connection) -> None:
    """It sends a text for each step, and then a tuple, which holds the cause if the job failed."""
    parent, memory = multiprocessing.parent_process(), dict[Hashable, Recording]()
    assert parent

    def end_with_the_server() -> None:
        parent.join()
        os._exit(1)

    Thread(target=end_with_the_server, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(AttributeError):  # Windows has no such call.
        os.nice(10)
    console.quiet = True
    with suppress(EOFError):
        while True:
            lesson = Lesson(server.recv(), server.send, memory)
            try:
                lesson.run()
                server.send(())
            except (InputError, OSError) as error:
                server.send((str(error),))
            except Exception as error:
                traceback.print_exc()
                server.send((f"Training failed ({error!r}). The terminal has the details.",))


@dataclass
class Lesson:
    """One job. Each result is published as soon as it exists, the suggestions first."""

    job: Job
    tell: Callable[[str], object]
    memory: dict[Hashable, Recording] = field(default_factory=dict)
    """The features that earlier jobs have read."""

    def __post_init__(self) -> None:
        self.folder = work_folder(self.job.description) / self.job.track
        self.progress = Progress.load(self.folder)

    def run(self) -> None:
        from boutline.segmentation.estimator import Segmenter
        from boutline.segmentation.model import Model

        job, dataset = self.job, self._open()
        self.tell("Reading the recordings")
        if job.model:
            model = Model.load(track_folders(job.model).get(job.track, job.model))
            self._suggest(model)
            self._predict(model)
            return
        if self.progress.clips is None:
            self._suggest(None)
        assert dataset.journal
        actions = len(dataset.journal.actions)
        if not dataset.annotated:
            return
        seen, minutes = set[int](), 0.0
        for recording in each_recording(dataset, dataset.annotated, dataset.read):
            assert recording.labels is not None and recording.fps
            known = recording.labels[recording.labels != UNANNOTATED]
            seen, minutes = seen | set(np.unique(known)), minutes + len(known) / recording.fps / 60
        if len(seen) < 2:
            raise InputError("A model needs examples of at least two labels. Annotate some more.")

        def fitted(model: Model) -> None:
            self._suggest(model)
            self.tell("Estimating the error")

        self.tell("Training")
        if job.method != "forest":  # A quick one chooses the clips until the full model is trained.
            self._suggest(Segmenter("forest", QUICK).fit_dataset(dataset).model_)
            self.tell("Training")
        segmenter = Segmenter(job.method, job.settings, estimate=True)
        model = segmenter.fit_dataset(dataset, before_estimate=fitted).model_
        model.save(self.folder / "model")
        scored = model.card.estimate.behaviours if model.card.estimate else ()
        if f1 := {b.name: b.f1 for b in scored if b.f1 is not None and b.recordings}:
            earlier = [each for each in self.progress.rounds if each.minutes < minutes]
            self.progress.rounds = [*earlier, Round(minutes=minutes, f1=f1)]
        self.progress.learnt = actions
        self.progress.save(self.folder)
        self._predict(model)

    def _open(self, recipe: Recipe | None = None) -> StudyFolder:
        dataset = open_dataset(self.job.description, recipe, track=self.job.track)
        assert isinstance(dataset, StudyFolder)
        dataset.remembered = self.memory
        return dataset

    def _suggest(self, model: Model | None) -> None:
        """A clip is to be annotated for each subject."""
        self.tell("Choosing clips")
        dataset, seconds = self._open(model.card.recipe if model else None), self.job.clip_seconds
        recordings = api.candidates(dataset)
        rates = {dataset.recording_of(each.name): each.source_fps or 1 for each in recordings}
        self.progress.sample, self.progress.clips = list(rates), []
        for clip in api.clips_of(recordings, dataset, model, seconds, CLIPS):
            views = [name for name in dataset.names if dataset.recording_of(name) == clip.name]
            fps = rates[clip.name]
            edges = round(clip.start_s * fps), round(clip.end_s * fps)
            self.progress.clips += [(name, *edges) for name in views]
        self.progress.save(self.folder)

    def _predict(self, model: Model) -> None:
        """Into a new folder. The one before stays, as the page may be reading it."""
        self.tell(PREDICTING)
        name, previous = f"predictions-{uuid4().hex[:8]}", self.progress.predictions
        for old in self.folder.glob("predictions-*"):
            if old.name != previous:
                shutil.rmtree(old, ignore_errors=True)
        outcome = api.predict(model, self._open(model.card.recipe), self.folder / name)
        if outcome.predicted:
            self.progress.predictions = name
        self.progress.save(self.folder)
        if outcome.failed:
            raise InputError(next(iter(outcome.failed.values())))
