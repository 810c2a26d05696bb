"""What every table, figure and page says of where it came from."""

import re
import subprocess
from pathlib import Path

from workflow_scripts.config import Config
from workflow_scripts.datasets import absent
from workflow_scripts.runs import Product

CODE = ("src", "workflow_scripts", "rules", "Snakefile", "config.yaml", "configs")


def title_of(config: Config, dataset: str) -> str:
    """A dataset's heading, which names simulated data as such."""
    own = config.datasets[dataset]
    title = own.title or dataset
    unsaid = own.source == "simulated" and "simulated" not in title.lower()
    return f"{title} (simulated)" if unsaid else title


def not_run(config: Config, dataset: str) -> str | None:
    """The note on a dataset that is absent: what to put where."""
    reason = absent(config, dataset)
    return reason and f"{title_of(config, dataset)} was not run. {reason.replace('`', '')}"


def stamp(config: Config) -> list[str]:
    made = f"Experiment {config.experiment}, made {_commit()}."
    return [config.note, made] if config.note else [made]


def caption(product: Product, config: Config) -> str:
    """For `snakemake --report`, which reads reStructuredText."""
    text = " ".join(f"{product.caption} {config.note}".split())
    return re.sub(r"[^\w\s]|_", r"\\\g<0>", text)


def _commit() -> str:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(Path(__file__).parents[1]), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        edited = " with uncommitted changes" if git("status", "--porcelain", "--", *CODE) else ""
        return f"at commit {git('rev-parse', '--short', 'HEAD')}{edited}"
    except (OSError, subprocess.CalledProcessError):
        return "outside a git checkout"
