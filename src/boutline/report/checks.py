"""Finding each check of a table, or of `boutline review`, in its recording."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from boutline.core.errors import InputError, did_you_mean
from boutline.data.dataset import Dataset, view_name
from boutline.data.formats.annotation import OTHER
from boutline.data.formats.checks import Check
from boutline.data.study.pairing import Matcher
from boutline.report.study import Answer, Session, Study, listed


def with_checks(draws: Sequence[Sequence[Check]], study: Study, dataset: Dataset) -> Study:
    """The study with the `answers` of its track. What is left out goes into its notes."""
    sessions, track = {s.name: s for s in study.sessions}, dataset.track_named(None)
    seconds = sum(session.observed for session in study.sessions)
    ours = (c._replace(track="") for draw in draws for c in draw if c.track in ("", track))
    checks = list({check._replace(label=""): check for check in ours}.values())
    if checks and not study.timed:
        raise InputError("checks are given in seconds, and no frame rate is known. Give --fps.")
    if stale := sum(check.drawn_from_s < 0.99 * seconds for check in checks):
        study.notes.append(
            f"{stale} checks are not used. They were drawn when the study was smaller, and say "
            "nothing of what was added. Draw new ones."
        )
    checks = [check for check in checks if check.drawn_from_s >= 0.99 * seconds]

    matcher = Matcher({dataset.recording_of(name) for name in sessions})
    known = list(dict.fromkeys([*study.classes, *dataset.classes, OTHER]))
    answers, strangers = defaultdict(list), []
    for check in checks:
        names = [view_name(name, check.subject) for name in matcher.same(check.recording)]
        if len(names) != 1 or names[0] not in sessions:
            strangers.append(check.recording)
            continue
        session, label = sessions[names[0]], dataset.label_named(check.label, known)
        if label and label not in known:
            cause = f"the check of {check.recording} at {check.time_s:g} s has the unknown label "
            raise InputError(f"{cause}'{label}'. {did_you_mean(label, known)}")
        frame = int(check.time_s * session.rate) - session.first
        answers[session.name].append(Answer(frame, label, check.weight_s / len(checks)))
    if strangers:
        study.notes.append(f"Checks of no predicted recording: {listed(sorted(set(strangers)))}.")
    return replace(study, sessions=[_answered(s, answers[s.name]) for s in study.sessions])


def _answered(session: Session, answers: Sequence[Answer]) -> Session:
    """With those of the `answers` that lie in its measured time."""
    lost = session.untracked
    kept = [each for each in answers if 0 <= each.frame < len(lost) and not lost[each.frame]]
    return replace(session, answers=kept)
