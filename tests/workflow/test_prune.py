from pathlib import Path

import pytest

from boutline.core.errors import InputError
from workflow_scripts.engine import prune
from workflow_scripts.engine.plan import Plan


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pretend(config, complete=True):
    """Fill the store as an experiment would."""
    plan = Plan(config)
    prune.claim(plan)
    for run in plan.runs:
        run.folder.mkdir(parents=True, exist_ok=True)
        (run.folder / "result.json").write_text("{}")
    prune.claim(plan, complete=complete)
    return plan


def at_rate(config, rate):
    return config | {"settings": config["settings"] | {"supervised.rate": rate}}


def pruned(plan):
    before = set(Path("results").rglob("result.json"))
    prune.show(plan)
    assert all(file.exists() for file in before)
    prune.remove(plan)
    return {file.parent for file in before if not file.parent.exists()}


def test_a_run_goes_once_it_is_replaced_and_no_experiment_uses_it(tiny, capsys):
    first = pretend(tiny)
    pretend(tiny | {"experiment": "other"})
    assert not pruned(Plan(at_rate(tiny, 0.1)))  # planned only
    assert not pruned(pretend(at_rate(tiny, 0.1)))  # `other` still uses it
    other = at_rate(tiny, 0.2) | {"experiment": "other"}
    assert not pruned(pretend(other, complete=False))

    (old,) = (run.folder for run in first.runs if run.bundle.endswith("supervised"))
    assert pruned(pretend(other)) == {old}
    assert str(old) in capsys.readouterr().out
    assert not Plan(at_rate(tiny, 0.1)).remaining()


def test_the_runs_of_a_dataset_that_is_absent_here_stay(tiny):
    pretend(tiny)
    absent = tiny | {"datasets": {"sim": {"path": "nowhere", "manual": "Ask."}}}
    assert not pruned(pretend(absent))
    Path("results/runs/tiny.txt").unlink()
    assert not pruned(Plan(absent))


def test_what_only_leaves_out_stays(tiny):
    pretend(tiny | {"only": None})
    assert not pruned(pretend(tiny))


def test_only_what_was_shown_and_is_still_unused_goes(tiny):
    plan = pretend(tiny)
    with pytest.raises(InputError, match="`prune` first"):
        prune.remove(plan)
    pretend(at_rate(tiny, 0.1))
    prune.show(pretend(at_rate(tiny, 0.2)))
    pretend(at_rate(tiny, 0.1) | {"experiment": "late"})
    prune.remove(pretend(at_rate(tiny, 0.3)))
    kept = [not Plan(at_rate(tiny, rate)).remaining() for rate in (0.01, 0.1, 0.2, 0.3)]
    assert kept == [False, True, True, True]


def test_old_checkpoints_go_and_other_files_stay(tiny):
    plan = pretend(tiny)
    current = plan.config.work / "checkpoints" / plan.runs[-1].folder.name
    old, notes = current.with_name("old-0123456789"), Path("results/runs/sim/notes")
    for folder in (current, old, notes):
        folder.mkdir(parents=True)
        (folder / "result.json").touch()
    assert pruned(plan) == {old}
