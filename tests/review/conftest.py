import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boutline.review.demo import write_study

pytest.importorskip("uvicorn")
ROOT = Path(__file__).parents[2]
QUICK = "--method", "forest", "--set", "forest.trees=10"


@pytest.fixture
def study(tmp_path):
    """Four simulated pairs with no labels. The true ones are its `truth`."""

    class Study(type(tmp_path)):
        pass

    folder = Study(tmp_path / "pairs")
    folder.truth = write_study(folder, 4, 1500)
    return folder


@pytest.fixture
def serve():
    """Starts `boutline review` on the loopback address, and gives its process with its `url`."""
    started = []

    def start(folder, *options):
        command = [sys.executable, "-m", "boutline", "review", folder, "--no-browser", *QUICK]
        env = os.environ | {"PYTHONPATH": str(ROOT / "src"), "CUDA_VISIBLE_DEVICES": ""}
        process = subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True, env=env)
        started.append(process)
        process.url = re.search(r"http://\S+", process.stdout.readline())[0]
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the page's tests need Chromium on the PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Opens a tab of a laptop's size. An error in its scripts fails the test."""
    context, errors = chromium.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(90_000)

    def open_tab(url):
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error.stack))
        tab.goto(url)
        return tab

    yield open_tab
    context.close()
    assert not errors


@pytest.fixture
def shoot():
    """Saves a screenshot in the folder that BOUTLINE_SCREENSHOTS names, if it names one."""
    folder = os.environ.get("BOUTLINE_SCREENSHOTS")
    return lambda tab, name: folder and tab.screenshot(path=Path(folder, f"{name}.png"))
