import numpy as np
import pytest
import torch
from scipy.io import loadmat
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from boutline.data.benchmarks.simulated import simulate
from boutline.nn.kmeans import kmeans
from boutline.segmentation.probe import fit_probe


def inertia(x, labels):
    return sum(((x[labels == k] - x[labels == k].mean(0)) ** 2).sum() for k in np.unique(labels))


def inertia_ratio(x, points, clusters, dtype):
    """Ours over scikit-learn's, on twelve samples of `x`."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    samples = np.stack([rng.choice(x, points, replace=False) for _ in range(12)])
    seen = torch.from_numpy(samples - samples[:, :1]).to(dtype)
    ours = kmeans(seen @ seen.mT, clusters).numpy()
    theirs = [KMeans(clusters, random_state=i).fit(s).inertia_ for i, s in enumerate(samples)]
    return sum(map(inertia, samples, ours, strict=True)) / sum(theirs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("folder", "points", "clusters"), [("GTEA", 312, 30), ("50Salads", 790, 40)]
)
def test_kmeans_is_as_good_as_scikit_learn_on_real_features(
    real_data, folder, points, clusters, dtype
):
    files = sorted((real_data / "lea-tcn/features" / folder).rglob("*.mat"))[:5]
    x = np.vstack([loadmat(f)["A"] if folder == "GTEA" else loadmat(f)["S"].T for f in files])
    assert inertia_ratio(x.astype(np.float32), points, clusters, dtype) < 1.02


def test_kmeans_is_as_good_as_scikit_learn_on_simulated_features():
    assert inertia_ratio(simulate([900], 8, 6)[0].features, 200, 12, torch.float32) < 1.02


def test_kmeans_with_fewer_distinct_points_than_clusters():
    x = torch.tensor([[0.0], [5], [0], [5], [0]])
    a, b, c, d, e = kmeans((x @ x.T)[None], 30)[0].tolist()
    assert a == c == e != b == d


def test_probe_matches_scikit_learn():
    train, test = simulate([900, 900], 20, 5, noise=3)
    scale = np.geomspace(0.01, 10, 20, dtype=np.float32)
    x, new, labels = train.features * scale + 3, test.features * scale + 3, train.labels * 2
    labels[:50] = -1
    theirs = LogisticRegression(alpha=1, solver="newton-cholesky", tol=1e-8).fit(
        x[50:].astype(float), labels[50:]
    )
    ours = fit_probe(torch.from_numpy(x), torch.from_numpy(labels))(torch.from_numpy(new))
    assert (ours.numpy() == theirs.predict(new)).mean() > 0.99
