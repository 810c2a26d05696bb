"""Many cores give what one gives, and a large study is read in bounded memory."""

import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boutline
from boutline.core.parallel import in_parallel, stop_if_abandoned
from boutline.data import reading
from boutline.data.formats import table
from boutline.data.opening import read_features
from boutline.review.demo import BEHAVIOURS, write_study

QUICK = {"schedule": 0.1, "forest.trees": 10}


@pytest.fixture
def cores(monkeypatch):
    return lambda count: monkeypatch.setenv("OMP_NUM_THREADS", str(count))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Eight simulated pairs, of which the last two are annotated."""
    folder = tmp_path_factory.mktemp("parallel") / "pairs"
    truth = write_study(folder, 8, 600)
    for name in ("pair07", "pair08"):
        (folder / f"{name}.txt").write_text("\n".join(BEHAVIOURS[i] for i in truth[name]))
    with (folder / "dataset.yaml").open("a") as file:
        file.write("annotations: '*.txt'\n")
    return folder


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.*") if p.is_file()}


def test_results_come_in_order_from_tasks_that_run_at_once():
    meeting = threading.Barrier(3, timeout=60)

    def work(number):
        meeting.wait()
        return set(in_parallel(lambda _: threading.get_ident(), range(4), 4)), number

    threads, numbers = zip(*in_parallel(work, range(9), 3), strict=True)
    assert numbers == tuple(range(9)) and all(len(each) == 1 for each in threads)


def test_an_error_ends_the_other_tasks_and_begins_no_more():
    begun = []

    def work(number):
        begun.append(number)
        while number:
            stop_if_abandoned()
            time.sleep(0.001)
        raise ValueError

    with pytest.raises(ValueError):
        list(in_parallel(work, range(100), 2))
    assert len(begun) <= 5


def test_the_number_of_cores_changes_no_weight_label_or_clip(study, cores, tmp_path):
    found = []
    for count in (1, 4):
        cores(count)
        model = boutline.train(study, settings=QUICK)
        boutline.predict(model, study, labels := tmp_path / str(count))
        found.append(
            [model.fingerprint, contents(labels), boutline.suggest(study, model, minutes=1)]
        )
    assert found[0] == found[1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_networks_that_train_side_by_side_are_saved_on_sigterm(study, cores, tmp_path, capsys):
    cores(2)
    options = {"settings": QUICK, "estimate": False}
    code = (
        "import itertools, os, boutline; from boutline.nn.trainer import Trainer;"
        "update, count = Trainer.update, itertools.count();"
        "Trainer.update = lambda *a: (next(count) == 5 and os.kill(os.getpid(), 15)) or update(*a);"
        f"boutline.train({str(study)!r}, {str(tmp_path / 'model')!r}, **{options})"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGTERM
    resumed = boutline.train(study, tmp_path / "model", **options)
    assert "Resuming" in capsys.readouterr().err
    assert resumed.fingerprint == boutline.train(study, **options).fingerprint


def test_a_large_study_is_learnt_and_suggested_from_one_sample(study, monkeypatch, capsys):
    dataset = boutline.open_dataset(study)
    size = dataset.read("pair01").features.nbytes
    monkeypatch.setattr(reading, "SAMPLE_BYTES", 2.5 * size)
    unlabelled = set(reading.read_sample(dataset, dataset.names, labelled=()))
    sample = set(reading.read_sample(dataset, dataset.names))
    assert len(unlabelled) == 3 and sample == unlabelled | {"pair07", "pair08"}
    assert {clip.name for clip in boutline.suggest(study, minutes=1)} <= unlabelled

    capsys.readouterr()
    model = boutline.train(study, settings=QUICK, estimate=False)
    assert model.card.labelled == ("pair07", "pair08")
    assert f"{len(sample)} of its 8 recordings" in capsys.readouterr().err


def test_shards_give_what_predict_gives_and_are_not_predicted_again(study, tmp_path, monkeypatch):
    model = boutline.train(study, method="forest", settings={"forest.trees": 5})
    boutline.predict(model, study, tmp_path / "whole")
    shards = [tmp_path / str(i) for i in range(3)]
    done = [boutline.predict(model, study, shards[i], shard=(i, 3)).predicted for i in range(2)]
    assert all(done) and not set(done[0]) & set(done[1])

    predict, asked = boutline.Model.predict, []
    monkeypatch.setattr(
        boutline.Model, "predict", lambda m, r: asked.append(r.name) or predict(m, r)
    )
    boutline.predict(model, study, tmp_path / "gathered", shards=shards)
    assert sorted(asked + done[0] + done[1]) == [f"pair0{i}" for i in range(1, 9)]
    assert contents(tmp_path / "gathered") == contents(tmp_path / "whole")


CELLS = st.sampled_from(["1", "2.5", "", "a", '"b,\nc"', '"d""e"'])


@settings(max_examples=40, deadline=None)
@given(st.lists(st.lists(CELLS, max_size=3), max_size=12), st.integers(1, 20))
def test_a_table_is_the_same_in_chunks_of_any_size(tmp_path_factory, rows, size):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text("x,y,z\n" + "".join(",".join(row) + "\n" for row in rows))
    whole = table.Table(path).rows(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "CHUNK", size)
        patch.setenv("OMP_NUM_THREADS", "3")
        parted = table.Table(path).rows(1)
    assert parted.lines == whole.lines == [i for i, row in enumerate(rows, 2) if any(row)]
    assert np.array_equal(parted.cells, whole.cells)


@pytest.mark.parametrize("size", [1, 50, 10**6])
def test_a_row_that_is_too_long_is_named_by_its_line(tmp_path, monkeypatch, size):
    monkeypatch.setattr(table, "CHUNK", size)
    (path := tmp_path / "t.csv").write_text("x,y\n" + "1,2\n" * 400 + "1,2,3\n1,2\n")
    with pytest.raises(boutline.InputError, match="line 402"):
        list(table.Table(path).blocks(1))


def test_mapped_features_count_for_an_eighth(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((100, 4), np.float32))
    mapped, _ = read_features(tmp_path / "a.npy")
    assert reading.memory_of(mapped) == 200
    assert reading.memory_of(replace(mapped, features=mapped.features + 1)) == 1600


def test_a_long_recording_keeps_its_features_in_half_precision(study, monkeypatch):
    full = boutline.open_dataset(study).read("pair01").features
    monkeypatch.setattr("boutline.data.pose.features.MOST_IN_FULL", full.size - 1)
    half = boutline.open_dataset(study).read("pair01").features
    assert half.dtype == np.float16
    np.testing.assert_allclose(half, full, atol=0.004)
    cuts = [boutline.find_boundaries(np.tile(x, (400, 1)), fps=10).times for x in (half, full)]
    assert len(cuts[1]) > 100 and len(np.intersect1d(*cuts)) > 0.95 * max(map(len, cuts))


def test_what_spares_memory_changes_no_prediction(study, tmp_path, monkeypatch):
    model = boutline.train(study, method="forest", settings=QUICK, estimate=False)
    boutline.predict(model, study, tmp_path / "whole")
    monkeypatch.setattr("boutline.predictions.bout_tables.ROWS", 7)
    monkeypatch.setattr("boutline.segmentation.predicting.LONG_RECORDING", 0)
    boutline.predict(model, study, tmp_path / "parts")
    assert contents(tmp_path / "whole") == contents(tmp_path / "parts")
