"""A run's key holds revisions and no code, so these tests tie the code to its revisions.

If one fails, the numbers or the defaults have moved. Where that was meant, raise the revision, and
record the golden again: `python -m tests.goldens.test_goldens NAME`.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from boutline.core.settings import TrainingSettings
from tests.goldens.cases import goldens

GOLDENS = goldens()


def file_of(name):
    return Path(__file__).with_name("recorded") / f"{name}.json"


def leaves(values, prefix=""):
    for key, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def current(name):
    golden = GOLDENS[name]
    numbers = {key: np.ravel(np.asarray(x, float)) for key, x in golden.compute().items()}
    return {
        "revision": golden.revision,
        "defaults": dict(leaves(golden.defaults)),
        "numbers": {key: values.round(6).tolist() for key, values in numbers.items()},
    }


def moved(name, before, after):
    """The defaults and numbers that both have, and that differ."""
    defaults = before["defaults"].keys() & after["defaults"].keys()
    found = [key for key in defaults if before["defaults"][key] != after["defaults"][key]]
    for key, old in before["numbers"].items():
        new = after["numbers"].get(key, [])
        if len(new) != len(old) or not np.allclose(new, old, rtol=0, atol=GOLDENS[name].tolerance):
            found.append(key)
    return found


def record(name):
    """Write a golden. Only a new revision may change one."""
    file, after = file_of(name), current(name)
    if file.exists():
        before = json.loads(file.read_text())
        if before["revision"] == after["revision"]:
            if changes := moved(name, before, after):
                raise SystemExit(f"{name}: raise its revision, as these moved: {changes}")
            after["numbers"] |= before["numbers"]
    text = json.dumps(after, indent=1, sort_keys=True)
    file.write_text(re.sub(r"\[[^]]*]", lambda found: "".join(found[0].split()), text) + "\n")


@pytest.mark.parametrize("name", GOLDENS)
def test_numbers_and_defaults_move_only_with_the_revision(name):
    before, after = json.loads(file_of(name).read_text()), current(name)
    assert moved(name, before, after) == [], "Raise the revision, and record the golden again."
    assert before["revision"] == after["revision"], "Record the golden again."
    assert before["defaults"].keys() == after["defaults"].keys(), "Record the golden again."


@pytest.mark.parametrize("name", ["boutline", "smc-nca", "supervised", "pretrain-icc", "uboco"])
def test_stages_of_one_epoch_are_noticed(name, monkeypatch):
    monkeypatch.setattr(TrainingSettings, "scaled", lambda self, length: 1)
    assert moved(name, json.loads(file_of(name).read_text()), current(name))


if __name__ == "__main__":
    for name in sys.argv[1:] or GOLDENS:
        record(name)
