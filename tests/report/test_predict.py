import csv
import json
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data.formats.boris import boris_project
from boutline.predictions.folder import claimed
from boutline.predictions.labels import read_predicted
from boutline.predictions.manifest import read_manifest
from boutline.report.study import load_study
from boutline.segmentation.predicting import predict_folder

A, B = np.array([0, 0, 3, 3, 3, 2]), np.array([1, 1, 4, 5])


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def dataset(colony):
    return colony({"-a 1.5": A, "b": B}, fps=2.0)


def test_the_files_worked_by_hand(dataset, echo, tmp_path):
    predict_folder(echo(dataset), dataset, tmp_path)
    assert read_predicted(tmp_path, "-a 1.5", dataset.classes).tolist() == A.tolist()
    assert rows(tmp_path / "bouts.csv")[1:5] == [
        ["'-a 1.5", "other", "0", "2", "0.0", "1.0", "1.0", "1.0"],
        ["'-a 1.5", "'=1+1", "2", "5", "1.0", "2.5", "1.5", "0.85"],
        ["'-a 1.5", "Schnüffeln, kurz", "5", "6", "2.5", "3.0", "0.5", "0.9"],
        ["b", "<b>=1+1", "0", "2", "0.0", "1.0", "1.0", "0.95"],
    ]
    doubtful = rows(tmp_path / "to_check.csv")[1:]
    assert [row[-2] for row in doubtful] == ["0.75", "0.8", "0.85", "0.9", "0.95", "1.0"]
    assert (doubtful[0][1], doubtful[0][-1]) == ("嗅ぐ", "other")
    header, first, *rest = rows(tmp_path / "probabilities" / "b.csv")
    assert header[1:4] == ["<b>=1+1", "Schnüffeln, kurz", "'=1+1"]
    assert (list(map(float, first)), len(rest)) == ([0, 0.95, 0.05, 0, 0, 0], 3)


def test_without_a_frame_rate_there_are_only_frames(colony, echo, tmp_path, capsys):
    dataset = colony({"a": A}, fps=None)
    predict_folder(echo(dataset), dataset, tmp_path)
    assert rows(tmp_path / "bouts.csv")[1] == ["a", "other", "0", "2", "", "", "", "1.0"]
    assert not (tmp_path / "elan").exists()
    assert "--fps" in capsys.readouterr().err


def test_an_unreadable_recording_does_not_stop_the_others(colony, echo, tmp_path):
    dataset = colony({"a": A, "bad": None, "b": B})
    outcome = predict_folder(echo(dataset), dataset, tmp_path)
    assert outcome.failed == {"bad": "bad.csv: damaged"}
    assert list(read_manifest(tmp_path).recordings) == ["a", "b"]


def test_only_what_changed_is_predicted_again(dataset, echo, tmp_path):
    model = echo(dataset)
    predict_folder(model, dataset, tmp_path)
    assert predict_folder(model, dataset, tmp_path).predicted == []
    dataset.truth["b"] = B[::-1]
    assert predict_folder(model, dataset, tmp_path).predicted == ["b"]
    assert rows(tmp_path / "bouts.csv")[4][:2] == ["b", "嗅ぐ"]
    (tmp_path / "b.txt").unlink()
    assert predict_folder(model, dataset, tmp_path).predicted == ["b"]
    dataset.rate = 4.0
    assert predict_folder(model, dataset, tmp_path).unchanged == []


def test_two_models_predictions_never_share_a_folder(dataset, colony, echo, tmp_path):
    predict_folder(echo(dataset), dataset, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="another model's"):
        predict_folder(echo(dataset, 1), colony({"b": B}), tmp_path)
    predict_folder(echo(dataset, 1), colony(dict.fromkeys(dataset.names)), tmp_path)
    assert contents(tmp_path) == before
    dataset.truth["b"] = None
    predict_folder(echo(dataset, 1), dataset, tmp_path)
    assert not list(tmp_path.rglob("b.*"))


@pytest.mark.parametrize("name", ["b.txt", "elan/b.eaf", "boris/b.boris", "to_check.csv"])
def test_a_corrected_file_is_never_replaced(dataset, echo, tmp_path, name):
    predict_folder(echo(dataset), dataset, tmp_path)
    (tmp_path / name).write_text("corrected")
    before = contents(tmp_path)
    assert not predict_folder(echo(dataset), dataset, tmp_path).failed
    with pytest.raises(InputError, match="has been edited"):
        predict_folder(echo(dataset, 1), dataset, tmp_path)
    assert contents(tmp_path) == before


def test_a_users_own_files_are_kept(dataset, echo, tmp_path):
    (tmp_path / "elan").mkdir()
    for name in ("b.txt", "elan/b.eaf"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        predict_folder(echo(dataset), dataset, tmp_path)
    (tmp_path / "b.txt").unlink()
    assert list(predict_folder(echo(dataset), dataset, tmp_path).failed) == ["b"]
    assert (tmp_path / "elan/b.eaf").read_text() == "mine"


def test_two_runs_cannot_write_at_once(dataset, echo, tmp_path):
    with claimed(tmp_path), pytest.raises(InputError, match="another"):
        predict_folder(echo(dataset), dataset, tmp_path)


@pytest.mark.parametrize("earlier", [False, True])
def test_a_run_killed_at_any_step_is_finished_by_the_next(dataset, echo, tmp_path, earlier):
    model = echo(dataset, 1)
    predict_folder(model, dataset, tmp_path / "clean")

    for step in count():
        folder, steps = tmp_path / str(step), count()
        if earlier:
            predict_folder(echo(dataset), dataset, folder)
        before = contents(folder)

        def mortal(action, steps=steps, step=step):
            def act(*args, **kwargs):
                if next(steps) >= step:
                    raise KeyboardInterrupt
                return action(*args, **kwargs)

            return act

        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(Path, "replace", mortal(Path.replace))
                patch.setattr(Path, "unlink", mortal(Path.unlink))
                predict_folder(model, dataset, folder)
            break
        except KeyboardInterrupt:
            pass
        if (manifest := read_manifest(folder)) and not manifest.finished:
            with pytest.raises(InputError, match="not finished"):
                load_study(dataset, folder)
        else:
            whole = {p: c for p, c in contents(folder).items() if p.name[0] != "." and c}
            clean = contents(tmp_path / "clean")
            assert whole.items() <= before.items() or whole.items() <= clean.items()
        predict_folder(model, dataset, folder)
        assert contents(folder) == contents(tmp_path / "clean")
    assert step > 20


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "predictions.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer"):
        read_manifest(tmp_path)


def test_mstcns_own_files_are_read(tmp_path):
    (tmp_path / "v.1").write_bytes(b"### Frame level recognition: ###\r\na a b")
    assert read_predicted(tmp_path, "v.1", "ab").tolist() == [0, 0, 1]
    with pytest.raises(InputError, match=r"v\.1, line 2: unknown label 'b'"):
        read_predicted(tmp_path, "v.1", "ac")
    with pytest.raises(InputError, match="no prediction for 'w'"):
        read_predicted(tmp_path, "w", "ab")


def test_instants_become_point_events():
    project = json.loads(boris_project("v", [(1.5, 1.5, "cut")], ["cut"], duration=3, fps=25))
    assert project["behaviors_conf"]["0"]["type"] == "Point event"
    assert project["observations"]["v"]["events"] == [[1.5, "", "cut", "", ""]]
