"""Decoding: when each frame of a video is shown, and the pictures at chosen times."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.core.progress import note

MAX_REORDER = 64
"""No codec stores a frame further than this from its place in time."""
SKIPPABLE = ("h264", "mpeg2video", "mpeg4")
"""Where a frame marked as no reference is truly unused. HEVC's higher layers may still use one."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """What the timestamps say. A header's frame count and duration are never used."""

    times: Array
    """(frames,) when each frame appears, in seconds from the first."""
    fps: float
    """The mean rate, so that `frames / fps` is the duration at a variable rate too."""
    stored: Array
    """(frames,) the frame numbers in the order that the file stores them."""
    independent: bool
    """Whether every frame decodes without the others."""
    claimed: int
    """The header's frame count, or 0."""
    keyframes: Array
    """The places, in the order of storing, from which decoding can start."""
    stamps: Array
    """The `stamp_of` each of those."""

    @property
    def frames(self) -> int:
        return len(self.times)

    @property
    def duration(self) -> float:
        return self.frames / self.fps

    def shown_at(self, seconds: Array) -> Array:
        """The frame on screen at each time."""
        return np.searchsorted(self.times, seconds + 1e-6, side="right") - 1


@contextmanager
def video_stream(path: Path) -> Iterator[av.VideoStream]:
    try:
        # An absolute path, or FFmpeg takes the start of `12:30.mp4` for a protocol.
        container = av.open(str(path.absolute()))
    except av.FFmpegError as error:
        raise InputError(f"this cannot be opened as a video ({error.strerror})", path) from error
    with container:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams.video if not s.disposition & cover]
        if not streams or streams[0].codec_context is None:
            raise InputError("this file holds no video that FFmpeg can decode", path)
        yield streams[0]


def packets_of(stream: av.VideoStream) -> Iterator[av.Packet]:
    """The stream's packets, up to the end of the file or to damage that hides the rest."""
    assert isinstance(stream.container, av.container.InputContainer)
    with suppress(av.InvalidDataError, av.EOFError):
        yield from (packet for packet in stream.container.demux(stream) if packet.size)


def stamp_of(packet: av.Packet) -> float:
    """The time by which a packet can be sought, or NaN."""
    return next((stamp for stamp in (packet.pts, packet.dts) if stamp is not None), np.nan)


def is_counted(stream: av.VideoStream, timeline: Timeline) -> bool:
    """AVI and raw streams do not say when a reordered frame is shown. Those are counted instead."""
    return stream.codec_context.has_b_frames and bool((np.diff(timeline.stored) > 0).all())


def read_timeline(path: Path) -> Timeline:
    """Read the timestamps, decoding nothing."""
    ticks, spans, hidden, independent = array("d"), array("d"), 0, True
    keyframes, stamps = array("q"), array("d")
    with video_stream(path) as stream:
        tick, nominal = float(stream.time_base or 1), float(stream.guessed_rate or 25)
        for packet in packets_of(stream):
            independent &= packet.is_keyframe
            if packet.is_discard:  # trimmed away by an edit list
                hidden += 1
                continue
            if packet.is_keyframe:
                keyframes.append(len(ticks))
                stamps.append(stamp_of(packet))
            following = ticks[-1] + spans[-1] if ticks else 0
            ticks.append(following if packet.pts is None else packet.pts)
            spans.append(packet.duration or 1 / nominal / tick)
        claimed = max(stream.frames - hidden, 0)
    if not ticks:
        raise InputError("this video has no frames", path)
    frames = len(ticks)
    check_limit("frames", frames, path)
    order = np.argsort(ticks, kind="stable")
    if np.abs(order - np.arange(frames)).max() > MAX_REORDER:
        cause = "its timestamps run backwards, as in files joined end to end. Re-encode it."
        raise InputError(cause, path)
    times = (np.asarray(ticks)[order] - ticks[order[0]]) * tick
    duration = times[-1] + spans[order[-1]] * tick
    # Containers round timestamps, so a rate that explains them all is the exact one.
    steady = np.abs(np.r_[times, duration] * nominal - np.arange(frames + 1)).max() < 0.5
    fps = nominal if steady else float(frames / duration)
    seeking = np.asarray(keyframes), np.asarray(stamps)
    return Timeline(times, fps, np.argsort(order), independent, claimed, *seeking)


def _decoded(
    stream: av.VideoStream, timeline: Timeline, wanted: Array
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered frames in the order shown: the `wanted` ones, and those that they depend on."""
    codec = stream.codec_context
    codec.thread_type = "AUTO"
    counted = is_counted(stream, timeline)
    needed = np.full(timeline.frames, counted)
    needed[wanted] = True

    def frames() -> Iterator[av.VideoFrame]:
        numbers = iter(timeline.stored)
        for packet in packets_of(stream):
            packet.pts = number = -1 if packet.is_discard else int(next(numbers, -1))
            if needed[number] or not timeline.independent:
                skip = codec.name in SKIPPABLE and not needed[number]
                codec.skip_frame = "NONREF" if skip else "DEFAULT"
                with suppress(av.FFmpegError):
                    yield from codec.decode(packet)
        with suppress(av.FFmpegError):
            yield from codec.decode(None)

    for count, frame in enumerate(frames()):
        yield (count if counted or frame.pts is None else frame.pts), frame


def pictures(path: Path, timeline: Timeline, wanted: Array, size: int) -> Iterator[Array]:
    """One upright (size, size, 3) RGB picture for each of the rising frame numbers `wanted`.

    The next sound frame stands in for a damaged one, or at the end the last.
    """
    scaler = VideoReformatter()

    def picture(frame: av.VideoFrame) -> Array:
        scaled = scaler.reformat(frame, size, size, "rgb24", interpolation="AREA")
        return np.rot90(scaled.to_ndarray(), round(frame.rotation / 90))

    done = sound = 0
    frame = None
    with video_stream(path) as stream:
        for number, frame in _decoded(stream, timeline, wanted):
            while done < len(wanted) and wanted[done] <= number:
                sound += wanted[done] == number
                done += 1
                yield picture(frame)
            if done == len(wanted):
                break
    if frame is None:
        raise InputError("none of this video's frames can be decoded", path)
    for _ in wanted[done:]:
        yield picture(frame)
    if sound < len(wanted):
        note(f"{path}: {len(wanted) - sound} of {len(wanted)} pictures are damaged; used others")
