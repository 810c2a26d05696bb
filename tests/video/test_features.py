"""The image network and the cache."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import torch
from transformers import AutoModel, ViTConfig, ViTForImageClassification

from boutline.core.errors import InputError
from boutline.data import video
from boutline.data.video import read_video, video_timeline
from boutline.data.video.frames import pictures
from boutline.data.video.simulated import scenes, write_clip, write_resnet
from boutline.data.video_recipe import VideoRecipe


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mp4", scenes([8, 12]), 4)


@pytest.fixture
def computed(monkeypatch):
    """The videos whose features were computed, and not found in the cache."""
    calls, compute = [], video._compute
    monkeypatch.setattr(video, "_compute", lambda *a: calls.append(a[0]) or compute(*a))
    return calls


@pytest.fixture
def own_model(recipe, tmp_path):
    folder = shutil.copytree(recipe.model, tmp_path / "model")
    return folder, recipe.changed({"model": str(folder)})


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-5), ("bf16", 2e-2)])
def test_features_equal_those_of_plain_transformers(clip, recipe, precision, error):
    shown = np.array(list(pictures(clip, video_timeline(clip), np.arange(20), 32))) / 255
    pixels = (shown - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        plain = AutoModel.from_pretrained(recipe.model)(torch.tensor(pixels).float().movedim(3, 1))
    expected = plain.pooler_output.flatten(1).numpy()
    features = read_video(clip, recipe.changed({"precision": precision})).features
    assert np.linalg.norm(features - expected) < error * np.linalg.norm(expected)


def test_a_transformer_gives_the_same_features_each_time_it_is_loaded(clip, own_model):
    folder, recipe = own_model
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}
    ViTForImageClassification(ViTConfig(**sizes, intermediate_size=8)).save_pretrained(folder)
    first = read_video(clip, recipe, cache=False).features
    video._network.cache_clear()
    assert first.shape == (20, 24)
    np.testing.assert_array_equal(read_video(clip, recipe, cache=False).features, first)
    with pytest.raises(InputError, match="does not take pictures of 64 pixels"):
        read_video(clip, recipe.changed({"size": 64}))


def test_pickled_weights_are_refused(clip, own_model):
    folder, recipe = own_model
    torch.save(AutoModel.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="cannot load the image model"):
        read_video(clip, recipe)


def test_a_model_that_needs_its_own_code_is_refused(clip, own_model):
    folder, recipe = own_model
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="custom code"):
        read_video(clip, recipe)
    assert not (folder / "ran").exists()


def test_missing_weights_are_not_made_up(clip, own_model):
    folder, recipe = own_model
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"depths": [1, 2]}))
    with pytest.raises(InputError, match="lack"):
        read_video(clip, recipe)


def test_the_cache_goes_by_content_and_recipe(clip, recipe, own_model, computed):
    first = read_video(clip, recipe)
    again = read_video(shutil.copy(clip, clip.with_name("copy.mp4")), own_model[1])
    assert len(computed) == 1
    assert (again.name, again.fps, again.frames) == ("copy", 4, 20)
    np.testing.assert_array_equal(again.features, first.features)
    assert len(read_video(clip, recipe.changed({"fps": 2}))) == 10


def test_a_cached_video_needs_neither_torch_nor_a_decoder(clip, recipe):
    read_video(clip, recipe)
    script = (
        "import sys, pathlib; from boutline.data.video import *;"
        "read_video(pathlib.Path(sys.argv[1]), VideoRecipe.model_validate_json(sys.argv[2]));"
        "sys.exit(bool({'torch', 'av'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script, clip, recipe.model_dump_json()], check=True)


def test_an_edited_video_or_model_is_read_anew(clip, own_model):
    folder, recipe = own_model
    first, status = read_video(clip, recipe).features, clip.stat()
    write_clip(clip, scenes([8, 12], seed=1), 4)
    os.utime(clip, ns=(status.st_atime_ns, status.st_mtime_ns))
    second = read_video(clip, recipe).features
    write_resnet(folder, seed=1)
    assert not np.allclose(first, second)
    assert not np.allclose(second, read_video(clip, recipe).features)


def test_a_video_edited_while_it_is_read_is_not_cached(clip, recipe, cache, monkeypatch):
    compute = video._compute
    monkeypatch.setattr(video, "_compute", lambda p, *r: compute(write_clip(p, scenes([9])), *r))
    with pytest.raises(InputError, match="changed while it was read"):
        read_video(clip, recipe)
    assert not list(cache.glob("*"))


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_truncated_entry_is_replaced(clip, recipe, cache, kept):
    first = read_video(clip, recipe).features
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:kept])
    np.testing.assert_array_equal(read_video(clip, recipe).features, first)
    assert entry.read_bytes() == whole


def test_two_writers_leave_one_whole_entry(clip, recipe, cache, monkeypatch, computed):
    expected = read_video(clip, recipe, cache=False).features
    both, save = Barrier(2, timeout=30), video.save_file

    def save_together(tensors, path):
        save(tensors, path)
        both.wait()

    monkeypatch.setattr(video, "save_file", save_together)
    with ThreadPoolExecutor(2) as pool:
        recordings = list(pool.map(read_video, [clip] * 2, [recipe] * 2))
    for recording in [*recordings, read_video(clip, recipe)]:
        np.testing.assert_array_equal(recording.features, expected)
    assert (len(computed), len(list(cache.iterdir()))) == (3, 1)


def test_a_cache_that_cannot_be_written_costs_only_a_note(clip, recipe, monkeypatch, capsys):
    monkeypatch.setenv("BOUTLINE_CACHE", str(clip))
    assert len(read_video(clip, recipe)) == 20
    assert "not cached" in capsys.readouterr().err


def test_pictures_do_not_pile_up_in_memory(tmp_path, clip, recipe):
    recipe = recipe.changed({"size": 64})
    read_video(clip, recipe)
    long = write_clip(tmp_path / "long.mp4", scenes([1000]), 4)
    tracemalloc.start()
    read_video(long, recipe, cache=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 64 * 64 * 3 / 8


def test_a_relative_model_folder_is_found_from_where_it_was_written(tmp_path):
    (tmp_path / "net").mkdir()
    assert VideoRecipe(model="net").located(tmp_path).model == str((tmp_path / "net").resolve())
    assert VideoRecipe().located(tmp_path).model == "microsoft/resnet-50"


def test_an_extraction_that_was_cut_short_goes_on_within_its_video(recipe, tmp_path, monkeypatch):
    from boutline.data.video.network import ImageNetwork

    clip = write_clip(tmp_path / "long.mp4", scenes([30, 40]), 4)
    expected, describe, batches = read_video(clip, recipe, cache=False), ImageNetwork._describe, []

    def dying(network, batch):
        batches.append(len(batch))
        if len(batches) == 4:
            raise KeyboardInterrupt
        return describe(network, batch)

    monkeypatch.setattr(video, "PART", 32)
    monkeypatch.setattr(ImageNetwork, "_describe", dying)
    with pytest.raises(KeyboardInterrupt):
        read_video(clip, recipe)
    assert np.array_equal(read_video(clip, recipe).features, expected.features)
    assert batches[4:] == [16, 16, 6] and not list(video.cache_folder().rglob("*.parts"))
