"""An experiment whose scores and artefacts are made up, so that nothing is trained."""

import csv
from contextlib import chdir
from pathlib import Path

import numpy as np
import yaml

from boutline.core.files import write_json
from boutline.data.benchmarks.prepared import write_prepared
from boutline.data.labels import Track
from boutline.data.recording import Recording
from workflow_scripts import papers
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.ledger import Ledger
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import RESULT

BASE = yaml.safe_load((Path(__file__).parents[2] / "config.yaml").read_text(encoding="utf-8"))
METRICS = ("f1_10", "f1_25", "f1_50", "edit", "accuracy")
CLASSES = ("rest", "walk", "$\\oops$")
TRUTH = np.repeat([0, 1, 2, 1], 20)
LEVELS = {"supervised": 40, "icc": 45, "smc-nca": 50}
ABSENT = {"path": "data/pdmb/dataset.yaml", "manual": "Ask its authors."}


def simulated(**more):
    return {"source": "simulated", "splits": [1, 2], **more}


def level(run):
    """F1@10. Each later metric is one more."""
    about = run.about
    step = 4 if about["variant"] == "smc-nca" else 2
    within = step * (about["split"] - 1) + 2 * ((about["selection"] or 1) - 1)
    return LEVELS.get(about["variant"], 30) + within + 5 * (about["protocol"] == "published")


class Experiment:
    def __init__(self, folder, datasets=None, variants=None, width=4, groups=None, **keys):
        values = {
            "experiment": "test",
            "store": folder,
            "boundaries": {"datasets": []},
            "benchmarks": ["a"],
            "fractions": [5, 100],
            "selections": 2,
            "datasets": {"a": simulated(), **(datasets or {})},
            "variants": {**BASE["variants"], **(variants or {})},
        }
        self.folder, self.width, self.groups = folder, width, groups or {}
        self.planner = Planner(Config.parse(values | keys))
        self.products = {product.target: product for product in papers.products(self.planner)}

    def fill(self, target):
        for run in self.products[target].runs:
            if run.rule == "prepare" and not run.folder.exists():
                features = np.zeros((len(TRUTH), self.width))
                recordings = [Recording(name, features, 10).with_labels(TRUTH) for name in "xyz"]
                metadata = {name: {"group": group} for name, group in self.groups.items()}
                write_prepared(run.folder, recordings, Track(CLASSES, ("rest",)), metadata=metadata)
            elif run.rule == "train" and not run.folder.exists():
                _write_run(run, artefacts=target.startswith("figure"))

    def make(self, target, fill=True):
        """The product's files, by suffix."""
        if fill:
            self.fill(target)
        product = self.products[target]
        with chdir(self.folder):
            (ledger := Ledger(self.planner.config)).record(
                r for r in product.runs if r.rule == "train"
            )
            papers.make(product, self.planner, ledger)
        return {file.suffix[1:]: file for file in product.files(self.folder / "results/test")}

    def table(self, name):
        """The rows of the csv, the Markdown and the LaTeX."""
        files = self.make(f"table-{name}")
        rows = list(csv.DictReader(files["csv"].read_text(encoding="utf-8-sig").splitlines()))
        return rows, *(files[form].read_text(encoding="utf-8") for form in ("md", "tex"))


def _write_run(run, artefacts):
    scores = {metric: level(run) + i for i, metric in enumerate(METRICS)}
    history = [{"epoch": 0, **scores}, {"epoch": 1, "loss": 1}, {"epoch": 2, **scores}]
    if run.about["fraction"]:
        scores["labelled"] = 3 if run.about["fraction"] < 100 else 19 + run.about["split"]
    result = {"history": history, "classes": CLASSES, "ignored": ["rest"]}
    write_json(run.folder / RESULT, {**result, "scores": {**scores, "ignored": "rest"}})
    if artefacts:
        points = np.random.default_rng(0).normal(size=(10, 3))
        np.savez(run.folder / "embedding.npz", points=points, labels=TRUTH[::8])
        arrays = {}
        for name, flickers in {"x": 2, "y": 0, "z": 1}.items():
            predicted = TRUTH.copy()
            if run.about["variant"] == "no-nca":
                predicted[25 : 25 + 4 * flickers : 4] = 2
            arrays |= {f"truth/{name}": TRUTH, f"predicted/{name}": predicted}
        np.savez(run.folder / "predictions.npz", **arrays)
