"""Commands that are killed at any write, or meet a full disk, lose nothing and finish next time."""

import random
import shutil
import subprocess
import sys

import pytest

import boutline
from boutline.data.video import video_timeline
from boutline.review.demo import BEHAVIOURS, write_study

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

COMMANDS = {
    "check": "check study labels --count 200 -o checks.csv",
    "check for the page": "check study labels --count 200",
    "report": "report study labels -o report.html",
    "export": "export study labels --recording pair02 --end 1 -o film.mp4",
}
FAULTY = """
import os, resource, sys
from boutline.cli import main

def count_down(event, arguments):
    global writes
    written = event == "open" and isinstance(arguments[1], str) and set(arguments[1]) & set("wa")
    if (written or event in ("os.rename", "os.remove")) and "cache" not in str(arguments[0]):
        writes -= 1
        if not writes:
            os.kill(os.getpid(), 9)

writes = int(sys.argv.pop())
sys.addaudithook(count_down)
if not writes:
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
main()
"""


@pytest.fixture(scope="module")
def predicted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicted")
    truth = write_study(study := folder / "study", 4, 600)
    (study / "pair01.txt").write_text("\n".join(BEHAVIOURS[i] for i in truth["pair01"]))
    with (study / "dataset.yaml").open("a") as description:
        description.write("annotations: pair01.txt\n")
    boutline.predict(
        boutline.train(study, method="forest", estimate=False), study, folder / "labels"
    )
    return folder


def contents(folder):
    """The journal counts by its checks, and a film by its frames, as their bytes vary."""
    files = {p.relative_to(folder): p.read_bytes() for p in folder.rglob("[!.]*.*") if p.is_file()}
    files |= {path: video_timeline(folder / path).frames for path in files if path.suffix == ".mp4"}
    journal = boutline.open_dataset(folder / "study").journal
    drawn = [action.checks for action in journal.actions.values()]
    return {path: content for path, content in files.items() if path.suffix != ".jsonl"}, drawn


@pytest.mark.parametrize(
    ("name", "writes"),
    [
        *((name, writes) for name in COMMANDS for writes in (0, 1 + ("page" not in name))),
        *(("report", writes) for writes in random.Random(0).sample(range(3, 20), 2)),
    ],
)
def test_the_same_command_finishes(predicted, tmp_path, monkeypatch, cli, name, writes):
    """The disk is full if `writes` is 0. Otherwise the command is killed at that write."""
    if name == "export":
        pytest.importorskip("av")
    arguments, found = COMMANDS[name].split(), []
    for folder in ("whole", "cut"):
        monkeypatch.chdir(shutil.copytree(predicted, tmp_path / folder))
        if folder == "cut":
            command = [sys.executable, "-c", FAULTY, *arguments, str(writes)]
            ended = subprocess.run(command, capture_output=True, text=True)
            assert ended.returncode == (-9 if writes else 2) and "Traceback" not in ended.stderr
            left, _ = contents(tmp_path / folder)
            assert contents(predicted)[0].items() <= left.items() <= found[0][0].items()
        assert cli(*arguments)[0] == 0
        found.append(contents(tmp_path / folder))
    assert found[0] == found[1]
