"""Removing what no experiment uses any more, after showing it.

Experiments share a store, so each lists the folders that it uses in runs/<experiment>.txt, which
DVC carries along. The list grows when jobs start, and shrinks only when the experiment has run
to its end: old results stay until new ones have replaced them.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from boutline.core.errors import InputError
from boutline.core.files import read_text, write_text
from workflow_scripts.engine.plan import Plan

KEYED = re.compile(r"(?P<stem>[^.].*)-[0-9a-f]{10}")
PLACES = ("downloads", "features", "runs", "work/checkpoints")


def claim(plan: Plan, *, complete: bool = False) -> None:
    file = plan.config.store / "runs" / f"{plan.config.experiment}.txt"
    before = set(read_text(file).splitlines()) if file.exists() else set()
    after = _planned(plan)
    replaced = set(map(_dataset_of, after)) if complete else set()
    after |= {folder for folder in before if _dataset_of(folder) not in replaced}
    if after != before:
        write_text(file, "".join(f"{folder}\n" for folder in sorted(after)))


def unused(plan: Plan) -> tuple[list[str], list[str]]:
    """The folders to remove, and those that stay because nothing planned is of their dataset.

    A dataset that is absent from this machine has no planned runs, and they are not old for that.
    """
    store, used = plan.config.store, _planned(plan)
    for file in (store / "runs").glob("*.txt"):
        used.update(read_text(file).splitlines())
    datasets = set(map(_dataset_of, used))
    used |= {f"work/checkpoints/{PurePosixPath(folder).name}" for folder in used}
    found = (f.relative_to(store).as_posix() for place in PLACES for f in _keyed(store / place))
    rest = set(found) - used
    old = {name for name in rest if name.startswith("work/") or _dataset_of(name) in datasets}
    return sorted(old), sorted(rest - old)


def show(plan: Plan) -> None:
    store, (old, foreign) = plan.config.store, unused(plan)
    sizes = [sum(f.lstat().st_size for f in (store / folder).rglob("*")) for folder in old]
    for folder, size in zip(old, sizes, strict=True):
        print(f"{size / 1e6:9.1f} MB  {store / folder}")
    experiments = {plan.config.experiment, *(f.stem for f in (store / "runs").glob("*.txt"))}
    print(f"Kept: all that these experiments use: {', '.join(sorted(experiments))}.")
    if foreign:
        places = ", ".join(sorted(set(map(_dataset_of, foreign))))
        print(f"Also kept, as no experiment says anything of their datasets: {places}.")
    advice = " The target `prune-now` removes them." if old else ""
    print(f"{len(old)} folders ({sum(sizes) / 1e9:.2f} GB) are unused.{advice}")
    write_text(_shown(plan), "".join(f"{folder}\n" for folder in old))


def remove(plan: Plan) -> None:
    """Only what `show` listed, and only if it is still unused."""
    if not _shown(plan).exists():
        raise InputError("run the target `prune` first, which shows what would be removed")
    doomed = set(read_text(_shown(plan)).splitlines()) & set(unused(plan)[0])
    for name in doomed:
        folder = plan.config.store / name
        # Half a folder must not look like a finished run, so it leaves the store first.
        aside = plan.config.work / "checkpoints" / f"pruned-{folder.name}"
        aside.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(folder.rename(aside))
    _shown(plan).unlink()
    print(f"Removed {len(doomed)} folders.")


def _shown(plan: Plan) -> Path:
    return plan.config.work / "prunable.txt"


def _planned(plan: Plan) -> set[str]:
    return {run.folder.relative_to(plan.config.store).as_posix() for run in plan.every_run()}


def _dataset_of(folder: str) -> str:
    """Such as `runs/gtea`, or `features/gtea`."""
    place, name, *_ = *folder.split("/"), ""
    return f"{place}/{match['stem'] if (match := KEYED.fullmatch(name)) else name}"


def _keyed(folder: Path) -> Iterator[Path]:
    for child in folder.glob("*/"):
        if not child.is_symlink():
            yield from [child] if KEYED.fullmatch(child.name) else _keyed(child)
