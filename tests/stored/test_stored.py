"""What each released format version wrote still opens, and gives what it gave then.

The folders were made from simulated recordings. Add one for a new version, and change none.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import boutline

FINGERPRINTS = {
    "format1/supervised": "1a51b97b27a1346ccdd344d8decface50c6b0aa95370da3ed414f3d9271b66fb",
    "format1/forest": "10461a7b4348325d502618553fc1a1f23559ca6927d73525bfaa2403cfb29b68",
    "committee/model": "36aabd9fe52fb78f91d9a857c4b98c396f281ad2ed24474912e52410f6935661",
}


@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format*")), ids=lambda p: p.name
)
def test_stored_files_open_whole(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    dataset = boutline.open_dataset(folder / "prepared")
    recording = dataset.read("sim000")
    for method in ("supervised", "forest"):
        model = boutline.Model.load(folder / method, "cpu")
        assert np.allclose(
            model.predict(recording).probabilities[::10], expected[method], atol=1e-3
        )
        assert "Error estimate from 3" in model.card.estimate.describe()
    assert boutline.find_boundaries(recording, folder / "sboco").times.tolist() == expected["sboco"]
    scores = boutline.score(dataset, folder / "predictions", split=1)
    assert scores.metrics["accuracy"] == expected["accuracy"]
    boutline.make_report(dataset, folder / "predictions", tmp_path / "report.html")
    assert "action1" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_stored_committee_decodes_as_it_did():
    here = Path(__file__).parent
    expected = json.loads((here / "committee/expected.json").read_text())
    recording = boutline.open_dataset(here / "format1/prepared").read("sim000")
    found = boutline.Model.load(here / "committee/model", "cpu").predict(recording)
    assert np.allclose(found.probabilities[::10], expected["probabilities"], atol=1e-3)
    assert found.labels.tolist() == expected["labels"]


def test_a_stored_model_still_knows_the_predictions_that_it_made(tmp_path):
    """Else `predict` would take them for another model's, and refuse to add to their folder."""
    here = Path(__file__).parent
    for folder, fingerprint in FINGERPRINTS.items():
        model = boutline.Model.load(here / folder, "cpu")
        model.save(tmp_path / "again")
        assert (
            model.fingerprint == boutline.Model.load(tmp_path / "again").fingerprint == fingerprint
        )
    manifest = json.loads((here / "format1/predictions/predictions.json").read_text())
    assert manifest["model"] == FINGERPRINTS["format1/forest"]
