"""A .wav file as a recording: its log spectrogram."""

import warnings
from collections.abc import Collection
from pathlib import Path

import numpy as np

from boutline.core.arrays import BLOCK, Array
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.data.extractor import Source
from boutline.data.formats.table import signature
from boutline.data.recipe import AudioRecipe, Recipe
from boutline.data.recording import Recording
from boutline.data.study.description import Description

SILENCE = 1e-14
"""Added to the power per Hz before its logarithm is taken. It is about the noise of 16 bits."""
QUIET = 0.05
"""The share of a recording that is taken to hold only the background."""
LEVEL_STEP = 3
"""Levels are changed by whole multiples of these dB, so files from one set-up stay as they are."""
DISSENT, AGREEMENT = 0.1, 1.5
"""Bands agree if, but for this share at either end, they lie within this many of those steps."""


def is_audio(path: Path) -> bool:
    return path.suffix.lower() == ".wav" or signature(path)[8:12] == b"WAVE"


def read_wav(path: Path) -> tuple[Array, int]:
    """(samples, channels) as the file stores them, and the samples per second."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", wavfile.WavFileWarning)  # about a recorder's notes
            warnings.filterwarnings("error", "Reached EOF")
            try:
                rate, samples = wavfile.read(path, mmap=True)
            except ValueError:  # samples of 24 bits cannot be mapped
                rate, samples = wavfile.read(path)
    except Exception as error:  # scipy passes on whatever a damaged header leads to
        raise InputError(f"this is not a whole, uncompressed .wav file ({error})", path) from None
    if not len(samples) or rate <= 0:
        raise InputError("it holds no sound", path)
    return samples.reshape(len(samples), -1), rate


def log_spectrogram(samples: Array, rate: int, rows: int, recipe: AudioRecipe) -> Array:
    """(rows, bands): the power per Hz round the middle of each row, averaged over the channels."""
    from scipy.fft import rfft

    size = max(4, round(recipe.window * rate))
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    full_scale = 1 if samples.dtype.kind == "f" else 2 ** (8 * samples.dtype.itemsize - 1)
    bands = _band_weights(size, rate, recipe) * 2 / (rate * (window @ window) * full_scale**2)
    starts = ((np.arange(rows) + 0.5) * len(samples) / rows).astype(np.int64) - size // 2
    features = np.empty((rows, recipe.bands), np.float32)
    step = max(1, BLOCK // 16 // (size * samples.shape[1]))
    for first in range(0, rows, step):
        sound = _stretches(samples, starts[first : first + step], size)
        sound -= sound.mean(-1, keepdims=True)
        power = (np.abs(rfft(sound * window)) ** 2).mean(1)
        features[first : first + step] = np.log10(power @ bands + SILENCE)
    return features


def noise_floor(features: Array) -> tuple[float, ...] | None:
    """Each band's level in a log spectrogram's quiet rows, in dB. Digital silence has none."""
    levels = features.mean(1)
    audible = levels > np.log10(SILENCE) + 0.01
    if not audible.any():
        return None
    quiet = audible & (levels <= np.quantile(levels[audible], QUIET))
    return tuple((10 * features[quiet].mean(0, dtype=float)).round(2).tolist())


def gain_to(floor: tuple[float, ...] | float, features: Array) -> int:
    """The dB that bring the background to `floor`.

    Another gain moves every band alike. Where the bands disagree, the quietest rows may hold a
    sound that never pauses, so the level is changed only as far as nearly all of them ask.
    """
    if not (found := noise_floor(features)):
        return 0
    gaps = np.subtract(floor, found if isinstance(floor, tuple) else np.mean(found)) / LEVEL_STEP
    low, middle, high = np.quantile(gaps, [DISSENT, 0.5, 1 - DISSENT]).tolist()
    return LEVEL_STEP * (round(middle) if high - low < AGREEMENT else int(np.clip(0, low, high)))


def _stretches(samples: Array, starts: Array, size: int) -> Array:
    """(starts, channels, size). Past either end of the sound, its last sample is repeated."""
    first, end = starts[0], starts[-1] + size
    beyond = max(0, -first), max(0, end - len(samples))
    part = np.pad(samples[max(0, first) : end].astype(np.float32), (beyond, (0, 0)), mode="edge")
    stretches: Array = np.lib.stride_tricks.sliding_window_view(part, size, axis=0)[starts - first]
    return stretches


def _band_weights(size: int, rate: int, recipe: AudioRecipe) -> Array:
    """(bins, bands): the share of each band that each bin of the Fourier transform covers."""
    edges = np.linspace(recipe.lowest, recipe.highest or rate / 2, recipe.bands + 1)
    limits = (np.arange(size // 2 + 2)[:, None] - 0.5) * rate / size
    covered = np.minimum(limits[1:], edges[1:]) - np.maximum(limits[:-1], edges[:-1])
    return (covered.clip(0) / np.diff(edges)).astype(np.float32)


class AudioExtractor:
    """Sound has no frames, so its rows count as frames unless the user states a rate."""

    description = "a .wav file"

    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        audio = about.audio.changed(
            {"highest": about.audio.highest or read_wav(source.path)[1] / 2}
        )
        if audio.lowest >= (audio.highest or 0):
            raise InputError(f"`audio.lowest` must be below {audio.highest:g} Hz", source.path)
        if audio.calibrated:
            audio = audio.changed({"floor": None})
        elif audio.floor is None:
            audio = audio.changed({"floor": noise_floor(_spectrogram(source.path, audio)[0])})
        return Recipe(width=audio.bands, fps=audio.fps, audio=audio)

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        assert recipe.audio
        features, seconds = _spectrogram(source.path, recipe.audio)
        floor, rows = recipe.audio.floor, len(features)
        if floor and (gain := gain_to(floor, features)):
            source.tell(f"{name}: changed its level by {gain:+} dB, to match the background's")
            features[features.max(1) > np.log10(SILENCE) + 0.01] += gain / 10
        frames = _frames(seconds, source, recipe.audio)
        return Recording(name, features, (source.fps or recipe.audio.fps) * rows / frames, frames)

    def frames(self, source: Source, recipe: Recipe | None) -> int:
        samples, rate = read_wav(source.path)
        return _frames(len(samples) / rate, source, (recipe and recipe.audio) or AudioRecipe())


def _spectrogram(path: Path, audio: AudioRecipe) -> tuple[Array, float]:
    """With the seconds that it lasts."""
    samples, rate = read_wav(path)
    if (highest := audio.highest or 0) > rate / 2:
        cause = f"its sound reaches {rate / 2:g} Hz, and the features reach {highest:g} Hz."
        raise InputError(f"{cause} Train with `audio: {{highest: {rate / 2:g}}}`.", path)
    seconds = len(samples) / rate
    rows = max(1, round(seconds * audio.fps))
    check_limit("frames", rows, path)
    features = log_spectrogram(samples, rate, rows, audio)
    if not np.isfinite(features.max()):
        raise InputError("some of its samples are not finite numbers", path)
    return features, seconds


def _frames(seconds: float, source: Source, audio: AudioRecipe) -> int:
    frames = max(1, round(seconds * (source.fps or audio.fps)))
    check_limit("frames", frames, source.path)
    return frames
