"""From a network's steps back to the frames of the source file."""

from types import SimpleNamespace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.segmentation.corpus import max_pool
from boutline.segmentation.model import Model


@given(st.integers(1, 60), st.integers(1, 9), st.integers(1, 200))
def test_each_frame_takes_the_step_under_its_centre(rows, window, frames):
    card = SimpleNamespace(
        classes=("a", "b", "c"), unseen=(), recipe=Recipe(width=3), window=window
    )
    echo = SimpleNamespace(probabilities=lambda x, size: max_pool(x, size).float())
    features = np.eye(3, dtype=np.float32)[np.arange(rows) // window % 3]
    recording = Recording("r", features, fps=10, source_frames=frames)
    prediction = Model(card, echo).predict(recording, torch.from_numpy(features))
    expected = [(2 * frame + 1) * rows // (2 * frames) // window % 3 for frame in range(frames)]
    assert prediction.labels.tolist() == prediction.probabilities.argmax(1).tolist() == expected
    assert prediction.fps == 10 * frames / rows
