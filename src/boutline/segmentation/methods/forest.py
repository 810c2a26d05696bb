"""What labs use today: extremely randomised trees on window statistics."""

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier

from boutline.data.recording import UNANNOTATED
from boutline.segmentation.batches import pool_labels
from boutline.segmentation.run import Run
from boutline.segmentation.trees import Trees, window_statistics

READS = ("forest",)


def train(run: Run) -> Trees:
    settings, features = run.settings.forest, run.corpus.features
    steps = {name: pool_labels(labels, run.window) for name, labels in run.labels.items()}
    y = np.concatenate([own[own != UNANNOTATED] for own in steps.values()])
    parts = [
        window_statistics(features[name], run.window, settings.spans)[own != UNANNOTATED]
        for name, own in steps.items()
    ]
    by_column = np.empty((len(y), parts[0].shape[1]), np.float32, order="F")  # as splits read it
    forest = ExtraTreesClassifier(
        settings.trees,
        min_samples_leaf=3,
        random_state=run.trainer.seed,
        n_jobs=torch.get_num_threads(),
    ).fit(np.concatenate(parts, out=by_column), y)

    trees = [estimator.tree_ for estimator in forest.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes
    children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
    own = np.arange(len(children))[:, None]
    votes = np.zeros((len(children), run.classes), np.float32)
    votes[:, forest.classes_] = np.vstack([tree.value[:, 0] for tree in trees])
    return Trees(
        {
            "spans": np.array(settings.spans),
            "roots": roots,
            "column": np.concatenate([tree.feature for tree in trees]).clip(0),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "children": np.where(children < 0, own, children + np.repeat(roots, sizes)[:, None]),
            "votes": votes,
        }
    )
