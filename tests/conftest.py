import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data that `BOUTLINE_DATA` names."""
    folder = os.environ.get("BOUTLINE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BOUTLINE_DATA names no folder")
    return Path(folder).resolve()


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process, giving (status, stdout, stderr)."""
    from boutline.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["boutline", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run


def pytest_ignore_collect(collection_path, config):
    """`pytest -m gpu` imports no other test, so it needs none of their libraries."""
    if config.getoption("markexpr") == "gpu":
        return collection_path.name not in ("tests", "test_gpu.py")
    return None


@pytest.fixture
def checkpoint_every_update(monkeypatch):
    monkeypatch.setattr("boutline.nn.trainer.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("boutline.nn.trainer.CHECKPOINT_SHARE", float("inf"))
