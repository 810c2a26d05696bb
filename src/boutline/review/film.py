"""A video as upright pictures of a screen's size. Browsers play few formats, and cannot step."""

import io
from collections.abc import Generator
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image

from boutline.core.errors import InputError
from boutline.data.video import video_timeline

LONGEST_SIDE = 960
NEAR = 120
"""Up to this many frames ahead, decoding on is quicker than seeking."""


class Film:
    def __init__(self, path: Path) -> None:
        self.path, self.timeline, self._lock = path, video_timeline(path), Lock()
        self._frames: Generator | None = None
        self._number = self._asked = 0
        self._seek(0)
        turned = round(self._frame.rotation / 90) % 2
        self.size = (self._frame.width, self._frame.height)[:: -1 if turned else 1]
        """The width and height as it is shown, in the video's own pixels."""

    def numbers(self, frames: range, total: int, fps: float) -> list[int]:
        """The video's frame for each of these `frames` of a recording that has `total`."""
        wanted = np.array(frames)
        if abs(self.timeline.frames - total) > 0.01 * total:
            wanted = self.timeline.shown_at(wanted / fps)
        return list(np.minimum(wanted, self.timeline.frames - 1).tolist())

    def picture(self, number: int) -> Image.Image:
        """The next sound frame stands in for a damaged one, or at the end the last."""
        with self._lock:
            if not self._asked <= number <= self._number + NEAR:
                self._seek(number)
            assert self._frames
            while self._number < number and (following := next(self._frames, None)):
                self._number, self._frame = following
            self._asked, frame = number, self._frame
            scale = min(1, LONGEST_SIDE / max(frame.width, frame.height))
            width, height = (max(1, round(scale * side)) for side in (frame.width, frame.height))
            pixels = frame.to_ndarray(width=width, height=height, format="rgb24")
        return Image.fromarray(np.rot90(pixels, round(frame.rotation / 90)))

    def jpeg(self, number: int) -> bytes:
        self.picture(number).save(buffer := io.BytesIO(), "JPEG", quality=82)
        return buffer.getvalue()

    def _seek(self, number: int) -> None:
        from boutline.data.video.seeking import frames_from

        for first in dict.fromkeys([number, max(0, number - NEAR), 0]):
            self._frames = frames_from(self.path, self.timeline, first)
            if found := next(self._frames, None):
                self._number, self._frame = found
                return
        raise InputError("none of this video's frames can be decoded", self.path)
