"""Decoding, and the traps that video files set."""

from fractions import Fraction

import av
import numpy as np
import pytest

from boutline.core.arrays import resample
from boutline.core.errors import InputError
from boutline.data.video import is_video, read_video, video_timeline
from boutline.data.video.frames import pictures
from boutline.data.video.simulated import scenes, write_clip


def numbered(count):
    """Pictures that spell their own number in black and white bars."""
    for number in range(count):
        bits = (number >> np.arange(8)) & 1
        yield np.broadcast_to((255 * bits).repeat(8)[:, None].astype(np.uint8), (64, 64, 3))


def numbers_at(path, wanted):
    shown = pictures(path, video_timeline(path), np.array(wanted), 64)
    return [int((picture[32, 4::8, 0] > 127) @ (1 << np.arange(8))) for picture in shown]


def cut_time(recording):
    """The time of the largest change between rows."""
    change = np.linalg.norm(np.diff(recording.features, axis=0), axis=1)
    return (change.argmax() + 1) / recording.fps


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        ("mp4", "libx264"),
        ("mkv", "libx264"),
        ("ts", "libx264"),
        ("avi", "libx264"),
        ("h264", "libx264"),
        ("avi", "mpeg4"),
        ("avi", "mjpeg"),
        ("mpg", "mpeg2video"),
        ("wmv", "wmv2"),
        ("webm", "libvpx"),
        ("webm", "libvpx-vp9"),
        ("mov", "libx265"),
    ],
)
def test_every_container_gives_the_frames_asked_for(tmp_path, suffix, codec):
    path = write_clip(tmp_path / f"a.{suffix}", numbered(90), Fraction(30000, 1001), codec=codec)
    timeline = video_timeline(path)
    assert is_video(path)
    assert (timeline.frames, timeline.fps) == (90, pytest.approx(30000 / 1001, rel=1e-3))
    for wanted in ([0, 88, 89], list(range(3, 89, 7))):
        assert numbers_at(path, wanted) == wanted


def test_rows_show_the_middle_of_each_quarter_second(tmp_path, recipe):
    path = write_clip(tmp_path / "a.mp4", scenes([1] * 50))
    every_frame = read_video(path, recipe.changed({"fps": 25})).features
    recording = read_video(path, recipe)
    assert (recording.name, recording.fps, recording.frames) == ("a", 4, 50)
    expected = every_frame[[3, 9, 15, 21, 28, 34, 40, 46]]  # at 0.125, 0.375, ... seconds
    np.testing.assert_allclose(recording.features, expected, atol=1e-5)


def test_rows_and_frame_labels_line_up_when_the_duration_is_no_whole_step(tmp_path, recipe):
    path = write_clip(tmp_path / "a.mp4", scenes([1] * 53))
    every_frame = read_video(path, recipe.changed({"fps": 25})).features
    recording = read_video(path, recipe)
    assert recording.source_fps == pytest.approx(25)
    np.testing.assert_allclose(recording.features, resample(every_frame, 8), atol=1e-5)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_rate_keeps_true_times(tmp_path, recipe, suffix):
    ticks = [*range(0, 90, 6), *range(90, 150)]  # 3 s at 5 fps, then a cut and 2 s at 30 fps
    path = write_clip(tmp_path / f"a.{suffix}", scenes([15, 60]), 30, ticks=ticks)
    recording = read_video(path, recipe)
    assert len(recording) == 20
    assert cut_time(recording) == pytest.approx(3, abs=0.01)
    assert recording.frames / recording.source_fps == pytest.approx(5, abs=0.01)
    assert recording.source_fps == pytest.approx(video_timeline(path).fps)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_time_starts_at_the_first_frame(tmp_path, recipe, suffix):
    path = write_clip(tmp_path / f"a.{suffix}", scenes([25, 50]), ticks=range(500, 575))
    with av.open(path) as container:
        assert next(container.decode(video=0)).time >= 20
    recording = read_video(path, recipe)
    assert (len(recording), cut_time(recording)) == (12, 1)


def test_frames_trimmed_by_an_edit_list_stay_hidden(tmp_path, recipe, capsys):
    path = write_clip(tmp_path / "a.mp4", numbered(60), ticks=range(-10, 50))
    assert video_timeline(path).frames == 50
    assert numbers_at(path, [0, 20, 49]) == [10, 30, 59]
    assert len(read_video(path, recipe)) == 8
    assert not capsys.readouterr().err


def test_a_header_that_claims_more_frames_is_not_believed(tmp_path, recipe, capsys):
    path = write_clip(tmp_path / "a.avi", scenes([25, 25]), codec="mpeg4")
    data = bytearray(path.read_bytes())
    length = data.index(b"strh") + 40
    data[length : length + 4] = (2 * 10**9).to_bytes(4, "little")
    path.write_bytes(data)
    recording = read_video(path, recipe)
    assert (recording.frames, len(recording), cut_time(recording)) == (50, 8, 1)
    assert "read 50 frames, where the header lists 2000000000" in capsys.readouterr().err


def test_a_truncated_file_gives_what_it_holds(tmp_path, recipe, capsys):
    path = write_clip(tmp_path / "a.mp4", scenes([25] * 8), options={"movflags": "faststart"})
    whole = read_video(path, recipe)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    part = read_video(path, recipe)
    assert 50 < part.frames < 200
    assert part.source_fps == pytest.approx(25, rel=0.03)
    assert cut_time(part) == pytest.approx(round(cut_time(part)), abs=0.15)
    np.testing.assert_allclose(part.features[0], whole.features[0], atol=1e-5)
    assert "where the header lists 200" in capsys.readouterr().err


def test_damage_in_the_middle_is_reported_and_shifts_nothing(tmp_path, capsys):
    path = write_clip(tmp_path / "a.avi", numbered(30), codec="mjpeg")
    with av.open(path) as container:
        packet = list(container.demux(video=0))[10]
    path.write_bytes(path.read_bytes().replace(bytes(packet), bytes(packet.size)))
    assert numbers_at(path, [5, 10, 11, 25]) == [5, 11, 11, 25]
    assert "1 of 4 pictures are damaged" in capsys.readouterr().err


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_metadata_turns_the_picture_upright(tmp_path, degrees):
    upright = np.zeros((48, 64, 3), np.uint8)
    upright[:24, :32] = 255
    stored = np.rot90(upright, -degrees // 90)
    path = write_clip(tmp_path / "a.mp4", [stored] * 3, rotation=degrees)
    (picture,) = pictures(path, video_timeline(path), np.array([1]), 32)
    assert (picture[8::16, 8::16, 0] > 127).tolist() == [[True, False], [False, False]]


@pytest.mark.parametrize("frames", [1, 2, 13])
def test_a_very_short_clip_has_a_row(tmp_path, recipe, frames):
    recording = read_video(write_clip(tmp_path / "a.mp4", scenes([frames])), recipe)
    assert recording.features.shape == (2 if frames == 13 else 1, 32)
    assert (recording.frames, recording.source_fps) == (frames, pytest.approx(25))


@pytest.mark.parametrize("kind", ["absent", "empty", "text", "no index", "folder", "sound"])
def test_an_unusable_file_is_named(tmp_path, recipe, kind):
    path = tmp_path / "bad.mp4"
    if kind == "folder":
        path.mkdir()
    elif kind == "no index":
        path.write_bytes(write_clip(path, scenes([50])).read_bytes()[:1500])
    elif kind == "sound":
        with av.open(path, "w") as container:
            stream = container.add_stream("aac", 8000)
            frame = av.AudioFrame.from_ndarray(np.zeros((2, 4096), "f4"), "fltp", "stereo")
            frame.rate = 8000
            container.mux(stream.encode(frame) + stream.encode())
    elif kind != "absent":
        path.write_text("" if kind == "empty" else "<html>Not found</html>")
    for read in (video_timeline, lambda file: read_video(file, recipe)):
        with pytest.raises(InputError, match=r"bad\.mp4: "):
            read(path)


def test_a_title_that_is_no_utf8_does_no_harm(tmp_path):
    path = write_clip(tmp_path / "a.mkv", scenes([8]), 4)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xe9\xff"))
    assert video_timeline(path).frames == 8


def test_files_joined_end_to_end_are_refused(tmp_path):
    path = write_clip(tmp_path / "a.ts", scenes([100]))
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(InputError, match="timestamps run backwards"):
        video_timeline(path)


def test_a_wild_timestamp_is_refused_before_allocating(tmp_path, recipe):
    path = write_clip(tmp_path / "a.mkv", scenes([2]), 1, ticks=[0, 10**6], codec="mjpeg")
    with pytest.raises(InputError, match="past the limit"):
        read_video(path, recipe)
