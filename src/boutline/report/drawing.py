"""Drawing the moments to check, by known chances, for a spreadsheet or for `boutline review`."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

import numpy as np

from boutline.analysis.correction import chances, doubt
from boutline.core.arguments import as_path, check_whole_number
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import write_bytes
from boutline.data.dataset import Dataset
from boutline.data.formats.checks import Check
from boutline.data.study.journal import Drawing
from boutline.predictions.tables import csv_bytes
from boutline.report.study import Session, Study, load_study, open_tracks

MOST_CHECKS = 100_000
INTO_THE_FRAME = 0.25
"""A check's time lies this far into its frame, so that any rounding finds that frame again."""


def check(
    dataset: Dataset | Path | str,
    predictions: Path | str,
    output: Path | str | None = None,
    *,
    count: int = 400,
    seed: int = 0,
    fps: float | None = None,
) -> list[Check]:
    """Draw `count` moments of each track, into the table `output`, or else for the page."""
    check_whole_number("count", count, 1, MOST_CHECKS)
    check_whole_number("seed", seed, 0, 2**32 - 1)
    output = None if output is None else as_path("output", output)
    refusal = InputError("checks go into a new file whose name ends in .csv", output)
    if output and (output.suffix.lower() != ".csv" or output.is_dir()):
        raise refusal
    tracks = open_tracks(dataset, as_path("predictions", predictions), fps)
    drawn: list[Check] = []
    for part, folder in tracks.values():
        track, journal = part.track_named(None), part.journal
        if not (output or journal):
            raise InputError("only a study with a dataset.yaml can be reviewed. Give -o.")
        earlier = len(list(journal.of(Drawing))) if journal and not output else 0
        rng = np.random.default_rng([seed, earlier, len(drawn), output is None])
        found = draw(load_study(part, folder, fps), count, rng)
        drawn += (found := [each._replace(track=track) for each in found])
        if journal and not output:
            journal.add(Drawing(id=uuid4().hex, track=track, checks=found))
    if output:
        unused = {"track"} if len(tracks) == 1 else set()
        unused |= set() if any(each.subject for each in drawn) else {"subject"}
        columns = [name for name in Check._fields if name not in unused]
        table = csv_bytes(columns, ([getattr(c, n) for n in columns] for c in drawn))
        if output.exists() and output.read_bytes() != table:
            raise refusal
        write_bytes(output, table)
    return drawn


def draw(study: Study, count: int, rng: np.random.Generator) -> list[Check]:
    """The study is cut into `count` stretches of equal chance, and each gives one moment.

    Every animal has about the same chance. Within it, a moment is likelier where the model doubts.
    """
    if not study.timed:
        raise InputError("checks are given in seconds, and no frame rate is known. Give --fps.")
    sessions = [session for session in study.sessions if session.observed]
    if not sessions:
        raise InputError("every frame is untracked, so there is none to check")
    counts = sum(
        np.bincount(s.labels[~s.untracked], minlength=len(study.classes)) for s in sessions
    )
    shares = np.asarray(counts) / np.sum(counts)

    @lru_cache(64)
    def doubts(session: Session) -> Array:
        return doubt(study.probabilities(session)[~session.untracked], shares)

    sizes = _animals_alike(
        sessions, lambda s: (s.animal or s.name, s.group, s.about.get("subject"))
    )
    means = np.array([doubts(session).mean(dtype=float) for session in sessions])
    mean = float(sizes @ means)
    masses = sizes * chances(means, mean)
    ends = np.cumsum(masses)
    places = (np.arange(count) + rng.random(count)) / count * ends[-1]
    owners, total = np.searchsorted(ends, places), sum(s.observed for s in sessions)

    found = []
    for i in np.unique(owners):
        session, frames = sessions[i], np.flatnonzero(~sessions[i].untracked)
        chance = chances(doubts(session).astype(float), mean)
        chance *= masses[i] / chance.sum()
        picks = np.searchsorted(ends[i] - masses[i] + np.cumsum(chance), places[owners == i])
        name, subject = (
            session.about.get("recording", session.name),
            session.about.get("subject", ""),
        )
        for pick in picks.clip(0, len(frames) - 1):
            time = round(float(session.first + frames[pick] + INTO_THE_FRAME) / session.rate, 5)
            weight = float(f"{ends[-1] / chance[pick] / session.rate:.6g}")
            found.append(Check(name, time, "", subject, "", 0, weight, round(total, 2)))
    return [found[i]._replace(number=n) for n, i in enumerate(rng.permutation(count), 1)]


def _animals_alike(sessions: list[Session], animal_of: Callable[[Session], object]) -> Array:
    """(sessions,) shares that add up to 1, and to the same for each animal."""
    seconds: dict[object, float] = {}
    for session in sessions:
        seconds[animal_of(session)] = seconds.get(animal_of(session), 0) + session.observed
    return np.array([s.observed / seconds[animal_of(s)] for s in sessions]) / len(seconds)
