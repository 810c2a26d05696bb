"""Benchmarks of video: made-up clips through a ResNet-50 with random weights."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from boutline.data.video import read_video
from boutline.data.video_recipe import VideoRecipe


def video_features(size: int) -> Callable[[], object]:
    """Features of `size` times ten seconds of 360p H.264 at 30 fps, with the network loaded."""
    from boutline.data.video.simulated import scenes, write_clip, write_resnet

    scratch = TemporaryDirectory()
    folder = Path(scratch.name)
    write_clip(folder / "clip.mp4", scenes([75] * 4 * size, (360, 640)), 30)
    recipe = VideoRecipe(model=str(write_resnet(folder / "resnet", tiny=False)))
    read_video(write_clip(folder / "warm.mp4", scenes([8]), 4), recipe, cache=False)
    # The folder lasts as long as something refers to `scratch`.
    return lambda: read_video(Path(scratch.name, "clip.mp4"), recipe, cache=False)


CASES: dict[str, Callable[[int], Callable[[], object]]] = {"video-features": video_features}
