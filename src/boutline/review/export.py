"""A stretch of a recording, or some bouts of a behaviour, as a labelled MP4 for a talk."""

import io
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps

from boutline.core.arrays import Array
from boutline.core.errors import InputError, did_you_mean
from boutline.data.formats.annotation import OTHER
from boutline.data.formats.table import optional
from boutline.data.labels import UNANNOTATED, Labels, find_bouts
from boutline.review.colours import COLOURS, NEUTRAL
from boutline.review.media import Scene
from boutline.review.predicted import Predicted
from boutline.review.track import TrackDesk

Stretch = tuple[str, int, int]
"""A recording, and the frames from a start up to an end."""

WIDTH, HEIGHT, BANNER, RATE = 960, 600, 56, 30
GROUND, INK = "#14181d", "#f2f4f6"
ANIMALS = ("#ffffff", "#7fd1ff", "#ffd166", "#ff9eb5")
LONGEST_SECONDS = 600
BOUTS, BOUT_SECONDS, AROUND_SECONDS = 12, 5, 0.5
"""The bouts that show a behaviour are spread evenly over the study, and not picked for merit."""
WINDOW = 600
"""The frames that a spectrogram or the traces show at once."""


def labelled_video(
    track: TrackDesk, predicted: Predicted | None, stretch: Stretch | None, behaviour: str | None
) -> bytes:
    """With the model's labels if there are any, and else with the annotations."""
    if bool(stretch) == bool(behaviour):
        raise InputError("give either a stretch of a recording or a behaviour")
    av = optional("av", track.dataset.root, "review")
    classes = predicted.manifest.classes if predicted else (*track.behaviours, OTHER)
    names = list(dict.fromkeys([*track.behaviours, *(name for name in classes if name != OTHER)]))
    colours = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(names)}

    def labels_of(name: str) -> Labels:
        frames = np.arange(track.scenes[name].frames)
        return predicted.at(name, frames)[0] if predicted else track.annotated(name, classes)

    stretches = [stretch] if stretch else _bouts(track, predicted, str(behaviour), classes)
    with av.open(buffer := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", Fraction(RATE), {"preset": "veryfast"})
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT + BANNER, "yuv420p"
        for name, start, end in stretches:
            scene, labels = track.scenes[name], labels_of(name)
            for frame in _frames(scene, name, start, end):
                label = "" if labels[frame] == UNANNOTATED else classes[labels[frame]]
                picture = _picture(scene, frame)
                source = "Predicted" if predicted else "Annotated"
                _banner(
                    picture,
                    label,
                    colours.get(label, NEUTRAL),
                    f"{source}  ·  {name}  ·  {frame / scene.fps:.1f} s",
                )
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return buffer.getvalue()


def _bouts(
    track: TrackDesk, predicted: Predicted | None, behaviour: str, classes: tuple[str, ...]
) -> list[Stretch]:
    if behaviour not in classes:
        raise InputError(f"there is no behaviour '{behaviour}'. {did_you_mean(behaviour, classes)}")
    found: list[Stretch] = [bout[:3] for bout in predicted.bouts(behaviour)] if predicted else []
    for name in () if predicted else track.annotated_names:
        bouts = find_bouts(track.annotated(name, classes))
        own = bouts.labels == classes.index(behaviour)
        found += [
            (name, int(a), int(b)) for a, b in zip(bouts.starts[own], bouts.ends[own], strict=True)
        ]
    if not found:
        raise InputError(f"there is no bout of '{behaviour}'")
    chosen = []
    for i in np.unique(np.linspace(0, len(found) - 1, BOUTS).round().astype(int)):
        name, start, end = found[i]
        scene = track.scenes[name]
        around, end = (
            round(AROUND_SECONDS * scene.fps),
            min(end, start + round(BOUT_SECONDS * scene.fps)),
        )
        chosen.append((name, max(0, start - around), min(scene.frames, end + around)))
    return chosen


def _frames(scene: Scene, name: str, start: int, end: int) -> Iterator[int]:
    """The recording's frame for each of the film's, so that it plays at its true speed."""
    if not 0 <= start < end <= scene.frames:
        raise InputError(f"{name} lasts {scene.frames / scene.fps:g} s, and has no such stretch")
    if end - start > LONGEST_SECONDS * scene.fps:
        raise InputError(
            f"a video may last {LONGEST_SECONDS // 60} minutes at most. Choose a shorter stretch."
        )
    yield from (
        (np.arange(start, end, scene.fps / RATE) + 1e-6).astype(int).clip(max=end - 1).tolist()
    )


def _picture(scene: Scene, frame: int) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, HEIGHT + BANNER), GROUND)
    pen, bounds = ImageDraw.Draw(picture), scene.drawing.get("bounds", ())
    if scene.film:
        (number,) = scene.film.numbers(range(frame, frame + 1), scene.frames, scene.fps)
        picture.paste(ImageOps.pad(scene.film.picture(number), (WIDTH, HEIGHT), color=GROUND))
        bounds = 0, 0, *scene.film.size
    if scene.kind == "pose":
        _skeleton(pen, scene, scene.values(range(frame, frame + 1)).reshape(-1, 2), bounds)
    elif not scene.film:
        first = max(0, min(frame - WINDOW // 2, scene.frames - WINDOW))
        values = scene.values(range(first, min(first + WINDOW, scene.frames))).clip(0, 1)
        if scene.kind == "sound":
            image = Image.fromarray(colormaps["magma"](values.T[::-1], bytes=True))
            picture.paste(image.resize((WIDTH, HEIGHT)))
        for lane, trace in enumerate(values.T if scene.kind == "traces" else ()):
            heights = (lane + 0.9 - 0.8 * trace) * HEIGHT / values.shape[1]
            places = np.arange(len(trace)) * WIDTH / len(trace)
            pen.line(np.c_[places, heights].ravel().tolist(), ANIMALS[1], 2)
        now = (frame - first) * WIDTH / len(values)
        pen.line([now, 0, now, HEIGHT], INK, 2)
    return picture


def _skeleton(pen: ImageDraw.ImageDraw, scene: Scene, points: Array, bounds: tuple) -> None:
    corner, size = np.array(bounds[:2]), np.subtract(bounds[2:], bounds[:2])
    scale, parts = min([WIDTH, HEIGHT] / size), scene.drawing["parts"]
    points = (points - corner) * scale + ([WIDTH, HEIGHT] - size * scale) / 2
    bodies = len(scene.drawing["animals"]) * parts
    for first in range(0, bodies, parts):
        for bone in scene.drawing["bones"]:
            if np.isfinite(ends := points[np.add(bone, first)]).all():
                pen.line(ends.ravel().tolist(), ANIMALS[first // parts % len(ANIMALS)], 3)
    for i, (x, y) in enumerate(points.tolist()):
        if np.isfinite(x):
            colour = ANIMALS[i // parts % len(ANIMALS)] if i < bodies else COLOURS[0]
            pen.ellipse([x - 4, y - 4, x + 4, y + 4], colour)


def _banner(picture: Image.Image, label: str, colour: str, caption: str) -> None:
    pen, middle = ImageDraw.Draw(picture), HEIGHT + BANNER / 2
    pen.rectangle([0, HEIGHT, WIDTH, HEIGHT + BANNER], "#000000")
    if label:
        pen.rounded_rectangle([16, middle - 14, 44, middle + 14], 6, colour)
        pen.text((58, middle), label[:32], INK, _font(28), "lm")
    pen.text((WIDTH - 16, middle), caption[-60:], NEUTRAL, _font(15), "rm")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(findfont("DejaVu Sans"), size)
