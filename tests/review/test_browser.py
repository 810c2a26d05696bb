"""The page, driven by its keys in a real Chromium."""

import json
import re

import av
import numpy as np
import pytest
from scipy.io import wavfile

import boutline
from boutline.data.study.journal import Checking, Journal, Labelling
from boutline.data.video.simulated import write_clip
from boutline.review.demo import BEHAVIOURS

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=90_000)


def showing(tab):
    """The recording and the frame on the screen, once there is one."""
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    name, frame = (
        tab.wait_for_selector("body[data-showing*=' ']")
        .get_attribute("data-showing")
        .rsplit(" ", 1)
    )
    return name, int(frame)


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def saved(tab, study):
    """The journal, once all is in it."""
    showing_nothing_new = (
        "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
    )
    tab.evaluate(showing_nothing_new)
    expect(tab.locator("#saved")).to_have_text("All saved")
    return Journal(study / "review.jsonl")


def spans(journal):
    return [(action.recording, *span) for action in journal.of(Labelling) for span in action.spans]


def name_behaviours(tab, names):
    for name in (*names, ""):
        tab.locator("#name").fill(name)
        press(tab, "Enter")


def queue(tab, mode):
    return tab.evaluate(f"fetch('queue?track=behaviour&mode={mode}').then(r => r.json())")


def describe(study, more):
    with (study / "dataset.yaml").open("a") as file:
        file.write(more)


def test_from_no_labels_to_a_corrected_report(study, serve, visit, shoot):
    tab = visit(serve(study).url)
    expect(tab.locator("#hint")).to_contain_text("First name the behaviours")
    shoot(tab, "empty")
    name_behaviours(tab, BEHAVIOURS)
    tab.click("text=Check")
    showing_no_model = tab.locator("#notice")
    expect(showing_no_model).to_contain_text("There is no model yet")
    shoot(tab, "no-model")
    tab.click("#modes >> text=Annotate")
    for clip in queue(tab, "annotate")[:30]:
        assert showing(tab)[0] == clip["recording"]
        truth = study.truth[clip["recording"]][clip["start"] : clip["end"]]
        press(tab, str(np.bincount(truth).argmax() + 1), "Enter")
    expect(tab.locator("#status")).to_contain_text("Held-out F1 after 1.0 minutes")
    press(tab, "2")
    saved(tab, study)
    shoot(tab, "annotate")

    # Correcting saves only what was on the screen.
    tab.click("#modes >> text=Correct")
    tab.select_option("#choice", "rest")
    bout = tab.evaluate(
        "fetch('queue?track=behaviour&mode=correct&behaviour=rest').then(r => r.json())"
    )[0]
    showing(tab)
    press(tab, " ")
    while showing(tab)[1] < bout["start"] + 2:
        press(tab, "ArrowRight")
    last = showing(tab)[1]
    press(tab, "3")
    assert spans(saved(tab, study))[-1] == (
        bout["recording"],
        bout["start"],
        min(last + 1, bout["end"]),
        "chase",
    )
    press(tab, ",")
    assert spans(saved(tab, study))[-2:] == [
        (bout["recording"], bout["start"], last, bout["before"]),
        (bout["recording"], last, last + 1, "chase"),
    ]
    shoot(tab, "correct")
    press(tab, "z", "z")
    before = spans(saved(tab, study))
    assert len(before) == 31

    tab.click("#modes >> text=Check")
    expect(tab.locator("#notice")).to_contain_text("Check the model at random moments")
    shoot(tab, "before-checks")
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.click("text=Draw 400 moments")
    showing(tab)
    shoot(tab, "check")
    for moment in queue(tab, "check")[:60]:
        assert showing(tab)[0] == moment["recording"]
        press(tab, str(study.truth[moment["recording"]][moment["start"]] + 1))
    journal = saved(tab, study)
    assert len(list(journal.of(Checking))) == 60 and spans(journal) == before
    assert not any("timeline" in url for url in asked)  # The prediction is not even fetched.

    with tab.context.expect_page() as opened:
        tab.click("#report")
    expect(opened.value.locator("#corrected")).to_contain_text("treated against control")
    expect(opened.value.locator("header")).to_contain_text("corrected by 60 random checks")

    # `train` reads the labels, and not the checks.
    dataset = boutline.open_dataset(study)
    assert dataset.classes == BEHAVIOURS
    assert sum((dataset.labels(name) >= 0).sum() for name in dataset.annotated) == 31 * 50


def test_marking_a_change_stepping_and_undoing(study, serve, visit, shoot):
    hostile = "<img src=x onerror=alert(1)>"
    tab = visit(serve(study).url)
    name_behaviours(tab, ["=1+1", hostile])
    showing(tab)
    clip = queue(tab, "annotate")[0]
    name, start, end = clip["recording"], clip["start"], clip["end"]
    press(tab, "1", " ")
    while (frame := showing(tab)[1]) != start + 20:
        press(tab, "ArrowRight" if frame < start + 20 else "ArrowLeft")
    press(tab, "2", "Shift+ArrowRight", "x", "ArrowDown")
    assert spans(saved(tab, study)) == [
        (name, start, end, "=1+1"),
        (name, start + 20, end, hostile),
        (name, start + 30, end, ""),
    ]
    expect(tab.locator("#speed")).to_have_text("0.5×")
    press(tab, "Enter", "z")
    assert showing(tab)[0] == name and len(spans(saved(tab, study))) == 2
    expect(tab.locator("#behaviours")).to_contain_text(hostile)
    assert tab.locator("img").count() == 0

    tab.reload()
    showing(tab)
    press(tab, "z")
    assert spans(saved(tab, study)) == [(name, start, end, "=1+1")]
    press(tab, "?")
    shoot(tab, "keys")
    press(tab, "Escape")
    tab.click("#learn")
    expect(tab.locator("#status")).to_contain_text("at least two labels")


def test_a_killed_server_and_a_second_tab_lose_nothing(study, serve, visit, shoot):
    describe(study, "classes: [rest, roam]\n")
    first, second = visit((server := serve(study)).url), visit(server.url)
    for tab, keys in ((first, ["1"]), (second, ["Enter"]), (second, ["2"])):
        tab.bring_to_front()
        showing(tab)
        press(tab, *keys)
        saved(tab, study)
    server.kill()
    server.wait()
    press(second, "0")
    expect(second.locator("#alarm")).to_contain_text("This browser keeps what you did")
    expect(second.locator("#saved")).to_have_text("1 not saved yet")
    shoot(second, "server-away")
    second.close()

    assert serve(study).url == server.url
    expect(first.locator("#alarm")).to_be_hidden()
    first.reload()
    showing(first)
    assert [span[-1] for span in spans(saved(first, study))] == ["rest", "roam", "other"]


def test_a_video_plays_under_the_skeleton_and_is_exported(study, serve, visit, shoot, tmp_path):
    """Each picture's brightness tells its number."""
    pictures = (np.full((600, 600, 3), 40 + 4 * (n % 40), np.uint8) for n in range(1500))
    write_clip(study / "videos/pair01.avi", pictures, codec="mpeg4")
    (study / "videos/pair02.avi").write_text("not a video")
    (study / "pose/pair03.csv").write_text("scorer,damaged\n")
    (study / "bouts.csv").write_text(
        "recording,start_s,end_s,label\npair01,1,30,rest\npair01,31,60,roam\n"
    )
    describe(
        study,
        "videos: videos/*.avi\n"
        "tracks:\n  pace: {annotations: bouts.csv}\n  tail: {classes: [up]}\n",
    )
    original = (study / "bouts.csv").read_bytes()
    tab = visit(f"{serve(study).url}#mode=watch&track=pace")
    showing(tab)
    press(tab, " ")
    box = tab.locator("#timeline").bounding_box()
    tab.mouse.click(box["x"] + 0.7 * box["width"], box["y"] + 40)
    press(tab, "v")
    _, frame = showing(tab)
    pixel = (
        "picture.getContext('2d').getImageData(picture.width / 2, picture.height / 2, 1, 1).data[1]"
    )
    assert frame > 900 and tab.evaluate(pixel) == pytest.approx(40 + 4 * (frame % 40), abs=2)

    press(tab, "v", ",", "Shift+ArrowRight", "Shift+ArrowRight", ".", "+")
    showing(tab)
    shoot(tab, "video")
    with tab.expect_download() as download:
        tab.click("text=Export video")
    with av.open(download.value.path()) as film:
        assert len(list(film.decode(video=0))) == 26  # 21 frames at 25 a second
    press(tab, "1")
    assert spans(saved(tab, study)) == [("pair01", frame, frame + 21, "rest")]
    assert (study / "bouts.csv").read_bytes() == original

    press(tab, "n")
    expect(tab.locator("#captions")).to_contain_text("The video cannot be shown")
    press(tab, "n")
    expect(tab.locator("#notice")).to_contain_text("expected a pose file")
    expect(tab.locator("#status")).to_contain_text("pair03")
    shoot(tab, "damaged")


@pytest.mark.parametrize("kind", ["sound", "traces"])
def test_sound_and_features_are_drawn(kind, serve, visit, shoot, tmp_path):
    time = np.arange(160_000) / 16_000
    if kind == "sound":
        song = np.sin(2 * np.pi * (2000 * time + 40 * np.sin(20 * time))) * (np.sin(9 * time) > 0)
        noise = np.random.default_rng(0).normal(0, 0.01, len(time))
        wavfile.write(tmp_path / "a.wav", 16_000, (9000 * (song + noise)).astype(np.int16))
    else:
        np.save(tmp_path / "a.npy", np.sin(np.outer(time[::160], np.arange(1, 13)) ** 1.2))
    about = {"features": "a.*", "classes": ["song"]} | ({"fps": 30} if kind == "traces" else {})
    (tmp_path / "dataset.yaml").write_text(json.dumps(about))
    tab = visit(serve(tmp_path).url)
    showing(tab)
    press(tab, "1")
    assert len(spans(saved(tab, tmp_path))) == 1
    pixels = "picture.getContext('2d').getImageData(0, 0, picture.width, picture.height).data"
    lit = f"{pixels}.filter((value, i) => i % 4 == 2 && value > 110).length"
    assert tab.evaluate(lit) > 3000
    assert re.match(r"a\s+·\s+0:", tab.locator("#place").inner_text())
    shoot(tab, kind)
