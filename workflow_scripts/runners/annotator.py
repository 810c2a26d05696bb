"""A stand-in for an annotator, who answers with the training list's labels where asked."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from boutline.data.formats.annotation import within
from boutline.data.labels import Labels, is_annotated, resample_labels
from boutline.segmentation.clips import Clip, choose_clips, random_clips
from boutline.segmentation.context import Context
from boutline.segmentation.estimator import Segmenter
from boutline.segmentation.methods.forest import QUICK
from boutline.segmentation.model import Model
from workflow_scripts.runners.protocols import Examiner


def annotate_clips(
    asked: Mapping[str, Any],
    examiner: Examiner,
    fit: Callable[[Mapping[str, Labels]], Model],
    seed: int,
) -> dict[str, Labels]:
    """(rows,) labels in the clips of a variant. Their choice sees only the labels given so far."""
    dataset, seconds, count = examiner.dataset, asked["seconds"], asked["count"]
    names = [name for name in examiner.split.train if name in examiner.labels]
    blank = [examiner.recordings[name].with_labels(None) for name in names]
    if asked["choice"] == "random":
        return _answers(random_clips(blank, dataset, seconds, count, seed), examiner)
    first = count if asked["choice"] == "suggested" else count // 2
    clips = choose_clips(blank, dataset, seconds, first, None, seed)
    if first < count:
        known = _answers(clips, examiner)
        partly = [recording.with_labels(known.get(recording.name)) for recording in blank]
        if asked["choice"] == "quickly":
            forest = Segmenter("forest", QUICK)
            model = forest.fit_corpus(examiner.corpus, known, Context(seed)).model_
        else:
            model = fit(known)
        clips += choose_clips(partly, dataset, seconds, count - first, model, seed + 1)
    return _answers(clips, examiner)


def _answers(clips: Sequence[Clip], examiner: Examiner) -> dict[str, Labels]:
    answers = {}
    for name in sorted({clip.name for clip in clips}):
        recording, truth = examiner.recordings[name], examiner.dataset.labels(name)
        assert truth is not None and recording.source_fps
        stretches = [(clip.start_s, clip.end_s) for clip in clips if clip.name == name]
        known = within(truth, stretches, recording.source_fps)
        answers[name] = resample_labels(known, len(recording))
    return {name: known for name, known in answers.items() if is_annotated(known)}
