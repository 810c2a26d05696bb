"""From the command line and back in through the annotation readers."""

import numpy as np
import pytest

from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.opening import open_dataset
from boutline.predictions.labels import read_predicted
from boutline.segmentation.predicting import predict_folder


@pytest.mark.parametrize("fps", [3, 29.97, 240])
@pytest.mark.parametrize("files", ["boris/*.boris", "elan/*.eaf", "bouts.csv", "*.txt"])
def test_a_prediction_reads_back_as_an_annotation_frame_for_frame(
    colony, echo, tmp_path, files, fps
):
    rng = np.random.default_rng(0)
    truth = {name: np.repeat(rng.integers(0, 6, 400), rng.integers(1, 4, 400)) for name in "ab"}
    dataset = colony(truth, fps=fps)
    predict_folder(echo(dataset), dataset, tmp_path / "labels")
    for name in truth:
        np.save(tmp_path / f"{name}.npy", dataset.read(name).features)
    description = f"features: '*.npy'\nannotations: labels/{files}\nfps: {fps}"
    (tmp_path / "dataset.yaml").write_text(description)
    back = open_dataset(tmp_path)
    for name, labels in truth.items():
        assert [back.classes[i] for i in back.labels(name)] == [dataset.classes[i] for i in labels]


def test_train_predict_and_report_with_one_damaged_recording(cli, tmp_path):
    data, model, labels = tmp_path / "data", tmp_path / "model", tmp_path / "labels"
    recordings = simulate([300] * 4, 8, 3, noise=0.3)
    write_mstcn(data, recordings, class_names(3))
    assert cli("train", data, "-o", model, "--method", "forest", "--labelled", "2")[0] == 0
    (data / "features/sim001.npy").write_bytes(b"damaged")

    status, out, err = cli("predict", model, data, "-o", labels, "--fps", 10)
    assert (status, "Labelled 3 recordings" in out, "sim001.npy" in err) == (2, True, True)
    assert (read_predicted(labels, "sim003", class_names(3)) == recordings[3].labels).mean() > 0.8
    assert (labels / "elan/sim003.eaf").exists()

    status, _, err = cli("report", data, labels, "-o", tmp_path / "report.html")
    assert (status, "no prediction: sim001" in err) == (0, True)
    assert "time_s" in (tmp_path / "report_tables/behaviours.csv").read_text()
