"""Made-up clips and an untrained image model, for benchmarks and tests that need no download."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from boutline.core.arrays import Array
from boutline.core.files import write_json

TINY = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}


def scenes(
    lengths: Sequence[int], shape: tuple[int, int] = (48, 64), seed: int = 0
) -> Iterator[Array]:
    """RGB pictures: for each length, that many frames that pan over a new pattern of tiles."""
    random = np.random.default_rng(seed)
    for length in lengths:
        tiles = random.integers(0, 176, 3) + random.integers(0, 80, (4, 4, 3))
        picture = np.kron(tiles, np.ones((shape[0] // 4, shape[1] // 4, 1))).astype(np.uint8)
        yield from (np.roll(picture, step, axis=1) for step in range(length))


def write_clip(
    path: Path,
    pictures: Iterable[Array],
    fps: int | Fraction = 25,
    *,
    ticks: Sequence[int] | None = None,
    rotation: int = 0,
    codec: str = "libx264",
    options: Mapping[str, str] | None = None,
) -> Path:
    """Encode `pictures`, the ith at `ticks[i] / fps`. `options` go to the container."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=dict(options or {})) as container:
        stream = container.add_stream(codec, fps, {"preset": "veryfast"} if "x26" in codec else {})
        assert isinstance(stream, av.VideoStream)
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for number, picture in enumerate(pictures):
            if not number:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))
            frame.pts = number if ticks is None else ticks[number]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_resnet(folder: Path, *, tiny: bool = True, seed: int = 0) -> Path:
    """A ResNet with random weights, as transformers saves it. Unless `tiny`, a ResNet-50."""
    import torch
    from transformers import ResNetConfig, ResNetModel

    from boutline.data.video.network import quietly

    with torch.random.fork_rng([]), quietly():
        torch.manual_seed(seed)
        model = ResNetModel(ResNetConfig(**(TINY if tiny else {})))
        for name, values in model.state_dict().items():
            if "normalization" in name and values.is_floating_point():
                values += torch.empty_like(values).uniform_(-0.1, 0.1)
        model.save_pretrained(folder)
    colours = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    write_json(folder / "preprocessor_config.json", colours)
    return folder
