"""Playing a video from any frame, numbered as the features and the annotations number them."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from boutline.data.video.frames import Timeline, is_counted, packets_of, stamp_of, video_stream

LEAD = 16
"""Where frames are counted, a key frame may be shown up to this much later than it is stored."""


def frames_from(path: Path, timeline: Timeline, first: int) -> Generator[tuple[int, av.VideoFrame]]:
    """The numbered frames from `first` on. Decoding starts at the key frame before it."""
    for may_seek in (True, False):
        with video_stream(path) as stream:
            lead = LEAD * is_counted(stream, timeline)
            places = timeline.keyframes[timeline.stored[timeline.keyframes] + lead <= first]
            start = int(places[-1]) if len(places) else 0
            if not start:
                packets: Iterator[av.Packet] | None = packets_of(stream)
            elif may_seek:
                packets = _sought(stream, timeline.stamps[len(places) - 1])
            else:  # Some files cannot be sought in. Reading past their packets decodes nothing.
                packets = islice((p for p in packets_of(stream) if not p.is_discard), start, None)
            if packets:
                numbered = _decoded(stream, timeline, packets, start)
                yield from ((number, frame) for number, frame in numbered if number >= first)
                return


def _sought(stream: av.VideoStream, stamp: float) -> Iterator[av.Packet] | None:
    """The packets from the key frame that has this `stamp`, or None if seeking misses it."""
    assert isinstance(stream.container, av.container.InputContainer)
    if np.isnan(stamp):
        return None
    with suppress(av.FFmpegError):
        stream.container.seek(int(stamp), stream=stream)
        for packet in (packets := packets_of(stream)):
            if packet.is_keyframe and not stamp_of(packet) < stamp:
                return chain([packet], packets) if stamp_of(packet) == stamp else None
    return None


def _decoded(
    stream: av.VideoStream, timeline: Timeline, packets: Iterator[av.Packet], place: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    """`packets` begin at this `place` in the order of storing."""
    codec, counted, shown = stream.codec_context, is_counted(stream, timeline), None
    # With a thread for each frame, the decoder's delay would be unknown.
    codec.thread_type = "SLICE" if counted else "AUTO"
    for packet in chain(packets, [None]):
        if packet is not None:
            known = not packet.is_discard and place < timeline.frames
            packet.pts = int(timeline.stored[place]) if known else -1
            place += known
        with suppress(av.FFmpegError):
            for frame in codec.decode(packet):
                if counted or frame.pts is None:
                    late = codec.reorder_depth if counted else 0
                    shown = max(0, place - 1 - late) if shown is None else shown + 1
                    yield shown, frame
                else:
                    yield frame.pts, frame
