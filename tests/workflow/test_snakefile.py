import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def papers(checkout):
    """With the real config.yaml. Nothing here may go past a dry run of it."""
    shutil.copy(ROOT / "config.yaml", checkout.root)
    return checkout


def test_lint_and_format(papers):
    papers.run("snakemake", "--lint")
    papers.run("snakefmt", "--check", "Snakefile", "rules")


def test_the_papers_dry_run_needs_no_data_and_no_torch(papers):
    (papers.root / "src/torch.py").write_text("raise ImportError('planning loaded torch')")
    output = papers.run("snakemake", "--dry-run", "--quiet", "rules")
    jobs = {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}
    assert jobs["download"] == 2
    assert jobs["table"] > 15 and jobs["figure"] > 6 and 100 < jobs["train"] < 1000
    assert not (papers.root / "results").exists()


def test_a_named_target_plans_its_own_runs(papers):
    output = papers.run("snakemake", "--dry-run", "table-smc-nca-XI", "gtea")
    bundles = re.findall(r"wildcards: bundle=(\S+)-\w+", output)
    assert {name.split("/")[0] for name in bundles} == {"official", "gtea", "rats"}
    rats = {name.split("/")[-1] for name in bundles if name.startswith("rats/")}
    assert rats == {"pretrain-icc", "pretrain-smc"}
    assert re.findall(r"wildcards: name=(\S+)", output) == ["smc-nca-XI"]


def test_the_chores_start_no_job(checkout):
    output = checkout.run("snakemake", "--cores", "1", "budget", "prune")
    assert "Runs to train: 3." in output
    assert "0 folders (0.00 GB) are unused" in output
    assert [folder.name for folder in (checkout.root / "results").iterdir()] == ["work"]


def test_a_slip_in_the_config_is_named(checkout):
    output = checkout.run("snakemake", "-n", "--config", "cluster={acount: lab}", status=1)
    assert "unknown key 'acount'. Did you mean 'account'?" in output
    assert "Traceback" not in output
