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
    x = np.vstack([window_statistics(features[n], run.window, settings.spans) for n in run.labels])
    y = np.concatenate([pool_labels(labels, run.window) for labels in run.labels.values()])
    forest = ExtraTreesClassifier(
        settings.trees,
        min_samples_leaf=3,
        random_state=run.trainer.seed,
        n_jobs=torch.get_num_threads(),
    ).fit(x[y != UNANNOTATED], y[y != UNANNOTATED])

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
