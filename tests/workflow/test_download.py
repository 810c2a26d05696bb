import hashlib
import random
import shutil
import stat
import time
import zipfile
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from boutline.core.errors import InputError
from boutline.data.benchmarks.prepared import PreparedFolder
from workflow_scripts.datasets import download
from workflow_scripts.datasets.download import CHUNK, fetch_files, unpack
from workflow_scripts.engine.plan import Plan

BODY = random.Random(0).randbytes(8 * CHUNK)
NAME = "some folder/a.bin"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0))


@pytest.fixture
def fetch(site, tmp_path):
    site.files["some%20folder/a.bin"] = BODY

    def run(expected=BODY):
        fetch_files(site.url, {NAME: hashlib.sha256(expected).hexdigest()}, tmp_path)
        return (tmp_path / NAME).read_bytes()

    return run


def test_a_cut_transfer_goes_on_where_it_stopped(fetch, site):
    site.faults = [0.5, 503, 0.5, 429, 0.5]  # more failures than pauses, but with progress
    assert fetch() == BODY
    assert [start // CHUNK for start in site.asked] == [0, 4, 4, 6, 6, 7]


def test_a_server_is_left_alone_for_as_long_as_it_asks(fetch, site, monkeypatch):
    waits = []
    monkeypatch.setattr(download, "PAUSES", (1, 1, 1))
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=waits.append))
    site.faults = ["86400"]
    with pytest.raises(InputError, match=r"asks to wait \d+ s"):
        fetch()
    site.faults = ["300", formatdate(time.time() + 900, usegmt=True), "soon"]
    assert fetch() == BODY
    assert waits == [300, pytest.approx(900, abs=60), 1]


def test_a_later_start_resumes_and_then_asks_no_more(fetch, site, tmp_path):
    site.faults = [0.25, 500, 500]
    with pytest.raises(InputError, match="answered 500"):
        fetch()
    assert not (tmp_path / NAME).exists()
    assert fetch() == fetch() == BODY
    assert site.asked[3:] == [2 * CHUNK]


def test_a_server_without_ranges_is_read_from_the_start(fetch, site):
    site.ranges, site.faults = False, [0.5]
    assert fetch() == BODY


def test_a_download_killed_after_its_last_byte_is_only_checked(fetch, site, tmp_path):
    (tmp_path / NAME).parent.mkdir()
    (tmp_path / f"{NAME}.part").write_bytes(BODY)
    assert fetch() == BODY
    assert site.asked == [len(BODY)]


def test_other_content_is_set_aside(fetch, tmp_path):
    with pytest.raises(InputError, match=f"its sha256 is {hashlib.sha256(BODY).hexdigest()}"):
        fetch(b"something else")
    assert [file.name for file in tmp_path.glob("*/*")] == ["a.bin.rejected"]
    assert fetch() == BODY
    assert [file.name for file in tmp_path.glob("*/*")] == ["a.bin"]


def test_a_missing_file_is_asked_for_once(fetch, site):
    site.files.clear()
    with pytest.raises(InputError, match="answered 404"):
        fetch()
    assert len(site.asked) == 1


def test_a_full_disk_is_noticed_before_writing(fetch, monkeypatch, tmp_path):
    archive = zipped(tmp_path, {"data/a": b"0" * 2000})
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    for action in (fetch, lambda: unpack(archive, "data", tmp_path)):
        with pytest.raises(InputError, match="set `store` to a larger disk"):
            action()


def zipped(folder, members):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return folder / "a.zip"


@pytest.mark.parametrize("name", ["data/../../x", "/x", "data\\..\\..\\x", "C:/x", "data/C:x"])
def test_an_archive_that_points_outside_is_refused_whole(name, tmp_path):
    archive = zipped(tmp_path, {"data/good": b"1", name: b"2"})
    with pytest.raises(InputError, match="outside"):
        unpack(archive, "data", tmp_path / "deep/out")
    assert list(tmp_path.iterdir()) == [archive]


def test_unpacking_makes_plain_files_and_mends_a_cut_one(tmp_path):
    link = zipfile.ZipInfo("data/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    archive = zipped(tmp_path, {link: b"..", "data/a": b"whole", "__MACOSX/data/._a": b""})
    (out := tmp_path / "out").mkdir()
    (out / "a").write_bytes(b"wh")
    unpack(archive, "data", out)
    assert {file.name: file.read_bytes() for file in out.iterdir()} == {
        "link": b"..",
        "a": b"whole",
    }


def test_a_damaged_or_foreign_archive_is_named(tmp_path):
    archive = zipped(tmp_path, {"other/a": b"1"})
    with pytest.raises(InputError, match="no folder 'data'"):
        unpack(archive, "data", tmp_path)
    archive.write_bytes(b"<html>")
    with pytest.raises(InputError, match="cannot be unpacked"):
        unpack(archive, "data", tmp_path)


def test_one_archive_serves_every_part(official, site, tiny, build, tmp_path):
    parts = ["gtea", "50salads"]
    tiny |= {"benchmarks": parts, "datasets": {part: official(part) for part in parts}}
    tiny["variants"] = {"supervised": {"method": "supervised"}}
    site.faults = [500] * 3
    with pytest.raises(InputError, match="5 of 5 runs failed"):
        build(tiny)
    plan = build(tiny)
    assert len(site.asked) == 4
    (raw,) = (plan.config.store / "downloads").iterdir()
    assert {folder.name for folder in raw.iterdir()} == set(parts)
    assert len(PreparedFolder.open(plan.planner.features("gtea")[0].folder).names) == 6

    # With the features there, a deleted download is not missed, and a copy trains nothing anew.
    shutil.rmtree(raw)
    assert not Plan(tiny).remaining()
    tiny["datasets"]["gtea"]["path"] = str(tmp_path / "served/data")
    assert not Plan(tiny).remaining()
