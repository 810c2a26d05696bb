"""A simulated study of pairs of animals, with no labels: python -m boutline.review.demo FOLDER

They rest, roam, chase each other or spin. The treated pairs chase more.
"""

import sys
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.core.files import atomic_folder
from boutline.data.labels import Labels

FPS, ARENA = 25, 600
BEHAVIOURS = ("rest", "roam", "chase", "spin")
BODY = {
    "nose": 34,
    "left_ear": 20 + 9j,
    "right_ear": 20 - 9j,
    "neck": 14,
    "centre": -4,
    "tail_base": -26,
    "tail_tip": -52,
}
"""Where each part lies on an animal that faces along the x axis."""
SPEEDS = np.array([0, 2.5, 8, 0.5])
"""Pixels a frame, in each behaviour."""


def simulate_pair(frames: int, chasing: float, rng: np.random.Generator) -> tuple[Array, Labels]:
    """(frames, 2, parts) points as x + iy, and (frames,) indices into `BEHAVIOURS`."""
    odds = np.array([1, 1.2, chasing, 0.4])
    kinds = rng.choice(len(odds), frames // 10 + 1, p=odds / odds.sum())
    labels = np.repeat(kinds, 20 + rng.gamma(3, 20, len(kinds)).astype(int))[:frames]
    middle, body = (1 + 1j) * ARENA / 2, np.array(list(BODY.values()))
    places, headings = middle + np.array([-120, 120]), np.exp(1j * rng.uniform(0, 7, 2))
    points, turns = np.empty((frames, 2, len(body)), complex), np.zeros(2)
    for t, label in enumerate(labels):
        turns = 0.9 * turns + rng.normal(0, 0.02, 2)
        inwards = np.angle((middle - places) / headings) * (abs(places - middle) > 0.36 * ARENA)
        turn, speeds = turns + 0.2 * inwards, np.full(2, SPEEDS[label])
        if BEHAVIOURS[label] == "chase":
            turn[0] = 0.3 * np.angle((places[1] - places[0]) / headings[0])
            speeds[0] *= np.clip(abs(places[1] - places[0]) / 100, 0.3, 1.5)
        elif BEHAVIOURS[label] == "spin":
            turn, speeds[1] = np.array([0.3, 0]), 0
        headings = headings * np.exp(1j * turn * (label > 0))
        places = places + speeds * headings
        points[t] = places[:, None] + headings[:, None] * body
    return points + rng.normal(0, 0.7, (*points.shape, 2)) @ [1, 1j], labels


def write_study(folder: Path, recordings: int = 12, frames: int = 3000) -> dict[str, Labels]:
    """Write DeepLabCut files, their metadata and a dataset.yaml, and return the true labels."""
    columns = [
        (a, part, c) for a in ("one", "two") for part in BODY for c in ("x", "y", "likelihood")
    ]
    rows = [["simulated"] * len(columns), *zip(*columns, strict=True)]
    titles = "scorer", "individuals", "bodyparts", "coords"
    header = "\n".join(",".join([title, *row]) for title, row in zip(titles, rows, strict=True))
    rng, truth, metadata = np.random.default_rng(0), {}, ["recording,animal,group,sex"]
    with atomic_folder(folder) as draft:
        (draft / "pose").mkdir()
        for i in range(recordings):
            name, treated = f"pair{i + 1:02}", i % 2
            points, truth[name] = simulate_pair(frames, 1.2 if treated else 0.35, rng)
            cells = np.stack([points.real, points.imag, np.ones(points.shape)], 3)
            table = np.column_stack([np.arange(frames), cells.reshape(frames, -1)])
            np.savetxt(draft / f"pose/{name}.csv", table, "%.7g", ",", header=header, comments="")
            metadata.append(f"{name},{name},{('control', 'treated')[treated]},{'FM'[i // 2 % 2]}")
        (draft / "recordings.csv").write_text("\n".join(metadata) + "\n")
        (draft / "dataset.yaml").write_text(
            f"# Simulated animals.\nfeatures: pose/*.csv\nmetadata: recordings.csv\nfps: {FPS}\n"
        )
    return truth


if __name__ == "__main__":
    if not (study := Path(sys.argv[1])).exists():
        write_study(study)
    print(f"These animals are simulated. They {', '.join(BEHAVIOURS[:-1])} or {BEHAVIOURS[-1]}.")
