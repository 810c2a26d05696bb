"""From a video file to its boundaries, through the command line."""

import json

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data import video
from boutline.data.video.simulated import scenes, write_clip
from boutline.data.video_recipe import VideoRecipe


@pytest.fixture
def clips(real_data):
    """Real clips, if the real network can be had too."""
    try:
        video._network(VideoRecipe(), VideoRecipe().model)
    except InputError as error:
        pytest.skip(str(error))
    return real_data / "boundaries" / "clips"


@pytest.fixture
def tiny_network(recipe, monkeypatch):
    """The tiny network in place of whichever is asked for."""
    network = video._network(recipe, video.model_identity(recipe))
    monkeypatch.setattr(video, "_network", lambda *_: network)


def test_the_cuts_of_a_real_clip_are_found_with_no_options(cli, clips):
    status, output, _ = cli("boundaries", clips / "bikes.mp4", "--json")
    assert status == 0
    found = np.array(json.loads(output)["bikes"])
    cuts = np.array(json.loads((clips / "cuts.json").read_text())["bikes.mp4"]["seconds"])
    distances = np.abs(found[:, None] - cuts)
    assert (distances.min(0)[:-1] <= 0.3).all()  # the last cut is eight frames from the end
    assert (distances.min(1) > 0.3).sum() <= 2


def test_bad_files_do_not_stop_a_batch(cli, tmp_path, tiny_network):
    good = write_clip(tmp_path / "good.mp4", scenes([75, 75]))
    short = write_clip(tmp_path / "short.mp4", scenes([3]))
    empty, cut = tmp_path / "empty.mp4", tmp_path / "cut.mp4"
    empty.touch()
    cut.write_bytes(good.read_bytes()[:2000])
    status, output, errors = cli("boundaries", empty, cut, short, good, "--json")
    assert json.loads(output) == {"short": [], "good": [pytest.approx(3, abs=0.2)]}
    assert status == 2
    assert "empty.mp4: this cannot be opened" in errors
    assert "cut.mp4: this cannot be opened" in errors
