"""What there is to see of a recording: its video, skeleton, spectrogram or feature traces."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from boutline.core.arrays import Array
from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import atomic_file
from boutline.data.pose.extractor import mended_pose, surroundings
from boutline.data.sources import extractor_for
from boutline.data.study.folder import StudyFolder
from boutline.predictions.receipts import digest
from boutline.review.film import Film

SAMPLE = 2000
"""This many frames, spread over a recording, set the scales of its drawing."""
TRACES = 8
LONG = 100_000
"""The points of a recording with more frames are kept on disk, as parsing its file is slow."""
KEPT = 24
"""The recordings that stay open."""


@dataclass(eq=False)
class Scene:
    kind: Literal["pose", "sound", "traces", "video"]
    frames: int
    fps: float
    rows: Array
    """(rows, width): x and y of each point, or features, which may be at a rate of their own."""
    drawing: dict[str, Any] = field(default_factory=dict)
    """What the page needs to draw the `rows`."""
    columns: Any = field(default_factory=lambda: slice(None))
    scale: tuple[Any, Any] = (0, 1)
    """The values that are drawn as 0 and as 1."""
    film: Film | None = None
    warning: str = ""

    def values(self, frames: range) -> Array:
        """(frames, width) float32."""
        rows = self.rows[np.array(frames, int) * len(self.rows) // self.frames][:, self.columns]
        low, high = self.scale
        return np.asarray((rows - low) / (high - low), np.float32)

    def describe(self) -> dict[str, Any]:
        return self.drawing | {
            "kind": self.kind,
            "frames": self.frames,
            "fps": self.fps,
            "width": self.values(range(0)).shape[1],
            "video": self.film and self.film.size,
            "warning": self.warning,
        }


class Scenes:
    """Opens each recording once, however many requests ask for it at a time."""

    def __init__(self, dataset: StudyFolder, cache: Path) -> None:
        self.dataset, self.cache, self.videos = dataset, cache, dataset.index.videos()
        self._open, self._locks = lru_cache(KEPT)(self._scene), defaultdict[str, Lock](Lock)

    def __getitem__(self, name: str) -> Scene:
        if name not in self.dataset.index.views:
            raise InputError(
                f"there is no recording '{name}'. {did_you_mean(name, self.dataset.names)}"
            )
        with self._locks[name]:
            return self._open(name)

    def _scene(self, name: str) -> Scene:
        dataset, recording = self.dataset, self.dataset.recording_of(name)
        if (path := dataset.file(name)) == self.videos.get(recording):
            film = Film(path)
            scene = Scene("video", film.timeline.frames, film.timeline.fps, np.empty((1, 0)))
            scene.film = film
        else:
            scene = self._skeleton(name) if dataset.recipe.pose else self._features(name)
            try:
                scene.film = Film(self.videos[recording]) if recording in self.videos else None
            except InputError as error:
                scene.warning = f"The video cannot be shown. {error}"
        seconds = scene.frames / scene.fps
        if scene.film and abs(scene.film.timeline.duration - seconds) > max(1, 0.02 * seconds):
            lengths = f"{scene.film.timeline.duration:.0f} s, and the recording {seconds:.0f} s"
            scene.warning = f"The video lasts {lengths}. Check `videos` and `fps`."
        dataset.lengths[recording] = scene.frames
        return scene

    def _skeleton(self, name: str) -> Scene:
        source, recipe = self.dataset.source(name), self.dataset.recipe.pose
        assert recipe and source.fps
        state = source.path.stat()
        version = repr(
            (source.path.resolve(), state.st_size, state.st_mtime_ns, recipe, source.arena)
        )
        if (file := self.cache / f"{digest(version.encode())[:20]}.npy").exists():
            points = np.load(file, mmap_mode="r")
        else:
            extractor_for(source, self.dataset.recipe)
            pose = mended_pose(source, recipe)
            bodies = pose.chosen(recipe).reshape(len(pose.points), -1)
            points = np.column_stack([bodies, *surroundings(pose, source, recipe).objects])
            points = np.ascontiguousarray(points, np.complex64)
            if len(points) > LONG:
                with suppress(OSError), atomic_file(file) as draft:
                    np.save(draft, points)

        sample = np.array(points[:: 1 + len(points) // SAMPLE])
        zones = [list(corners) for corners in recipe.overlaid(source.arena).zones.values()]
        subject = recipe.subjects.get(source.subject)
        drawing = {
            "animals": recipe.animals,
            "parts": len(recipe.parts),
            "front": recipe.parts.index(recipe.axis[0]) if recipe.axis else 0,
            "subject": recipe.animals.index(subject) if subject else None,
            "bones": _bones(
                sample[:, : len(recipe.animals) * len(recipe.parts)], len(recipe.parts)
            ),
            "zones": zones,
            "bounds": _bounds(sample),
        }
        return Scene("pose", len(points), source.fps, points.view(np.float32), drawing)

    def _features(self, name: str) -> Scene:
        recording, recipe = self.dataset.read(name, labels=False), self.dataset.recipe
        assert recording.source_fps
        sample = np.asarray(recording.features[:: 1 + len(recording) // SAMPLE], float)
        scene = Scene("sound", recording.frames, recording.source_fps, recording.features)
        if recipe.audio:
            low, high = np.quantile(sample, [0.3, 0.999])
        else:
            scene.kind, scene.columns = "traces", np.sort(np.argsort(-sample.std(0))[:TRACES])
            low, high = np.quantile(sample[:, scene.columns], [0.005, 0.995], axis=0)
            names = recipe.columns or [f"feature {i + 1}" for i in range(recipe.width)]
            scene.drawing = {"names": [names[i] for i in scene.columns]}
        scene.scale = low, np.where(high > low, high, low + 1)
        return scene


def _bones(bodies: Array, parts: int) -> list[list[int]]:
    """Pose files name no bones, so each part is joined to those that usually lie nearest."""
    points = bodies.reshape(-1, parts)
    apart = np.ma.masked_invalid(np.abs(points[:, :, None] - points[:, None]))
    tree = minimum_spanning_tree(np.ma.median(apart, 0).filled(0))
    return list(np.transpose(tree.nonzero()).tolist())


def _bounds(sample: Array) -> list[float]:
    """The left, top, right and bottom of where the points go, bar the odd mistake."""
    seen = sample[~np.isnan(sample)]
    if not len(seen):
        return [0, 0, 1, 1]
    low, high = np.quantile([seen.real, seen.imag], [0.001, 0.999], axis=1)
    margin = 0.05 * (high - low).max() or 1
    return [*(low - margin).tolist(), *(high + margin).tolist()]
