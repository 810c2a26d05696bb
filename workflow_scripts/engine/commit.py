"""The commit that a run, a table or a figure was made at."""

import subprocess
from functools import cache
from pathlib import Path

CODE = ("src", "workflow_scripts", "rules", "Snakefile", "config.yaml", "configs")


@cache
def commit() -> str:
    """It ends in `+` if the code has uncommitted changes, and is `unknown` outside a checkout."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(Path(__file__).parents[2]), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        edited = git("status", "--porcelain", "--", *CODE)
        return git("rev-parse", "--short", "HEAD") + "+" * bool(edited)
    except OSError, subprocess.CalledProcessError:
        return "unknown"
