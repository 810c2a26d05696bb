"""Recognising the runs and scores of format 1, whose keys held a hash of the source code.

The code of that release is fixed, so its hashes are constants, and a planned run's old key can be
worked out. A folder with that key is used where it lies, which keeps DVC's records valid.
"""

import os
from dataclasses import replace
from typing import Any

from boutline.segmentation.method import resolve_settings
from boutline.segmentation.registry import METHODS
from workflow_scripts.engine.keys import digest
from workflow_scripts.engine.runs import Run, revision_text

COMMIT = "9d34a23"
SHARED = "schedule precision window piece width standardise weight_decay activities"
NEWER = {"backbone", "decode", "boutline.close_up", "augment", "earlier_epochs", "smc.video"}
NEWER |= {"clips", "labelled"}
"""The settings and the facts of a run that the release did not have."""
OLD_STEP = 0.25
OLD_DEFAULTS = {"boutline.rounds": 2}
PARTS = {  # the hash of the code, and the sections of the settings that were read
    "official": ("961d18bc73", ""),
    "lea-tcn": ("a84afa4540", ""),
    "rats": ("c42f43159d", ""),
    "simulated": ("16e5a0ab1c", ""),
    "folder": ("1727cec38a", ""),
    "kinetics": ("bbc9185e8c", ""),
    **dict.fromkeys(["uboco", "sboco"], ("b0f46005e7", "")),
    **dict.fromkeys(["nine-guesses", "mean-spacing", "no-model"], ("a601845739", "")),
    "input": ("78b1c080a1", ""),
    "pretrain-icc": ("ebb2e7ac16", "sampling icc"),
    "pretrain-scvrl": ("a48512563e", "sampling smc pretrain"),
    "pretrain-smc": ("a92686af9e", "sampling smc pretrain"),
    "boutline": ("5400177d1a", "boutline forest"),
    "fixmatch": ("706d7b05f8", "consistency"),
    "forest": ("66057f42e0", "forest"),
    "icc": ("77a42c6a97", "sampling icc icc_stages"),
    "smc-nca": ("a0f6fb4a41", "sampling smc nca classify refine"),
    "supervised": ("6eb4de927c", "supervised"),
    "unimatch": ("bb13f2bd28", "consistency"),
}


def adopted(run: Run) -> Run:
    """`run` in the folder that the release made, unless it has another or that is outdated."""
    if run.folder.parent.exists() and not run.folder.exists() and (key := old_key(run)):
        folder = run.folder.with_name(run.folder.name.removesuffix(run.key) + key)
        if folder.exists() and old_revision(run) == revision_text(run.revisions):
            return replace(run, folder=folder)
    return run


def old_key(run: Run) -> str | None:
    """The run's key in format 1, or None if the release could not have made this run."""
    name = next(iter(run.revisions))
    needs = [old_key(need) for need in run.needs if need.rule != "download"]
    if name not in PARTS or None in needs:
        return None
    code = os.environ.get("BOUTLINE_CODE_HASH") or PARTS[name][0]
    if run.rule != "train":
        return digest(*run.facts, code)
    (facts, changed), settings = run.facts, run.spec["settings"]
    if "frames" in facts:
        facts = {k: v for k, v in facts.items() if k != "method"}
        if not settings:
            return digest(facts | {"function": name.replace("-", "_")}, needs, code)
        facts |= {} if "parser" in facts else {"method": name}
        read = settings.model_dump(exclude={"device"}) | {"step": settings.step or OLD_STEP}
        return digest(facts | {"settings": read}, needs, code)
    if NEWER & {*changed, *facts}:
        return None
    values: dict[str, Any] = {}
    preset, *changes = run.spec["changes"]
    for method in ("boutline", "smc-nca", "icc", "unimatch", "supervised"):
        kind = METHODS.find(method).settings
        if set(kind.model_fields) & set(PARTS[name][1].split()) or method == "supervised":
            values |= resolve_settings(kind, preset, OLD_DEFAULTS, *changes)[0].model_dump()
    values.get("boutline", {}).pop("close_up", None)
    values.get("smc", {}).pop("video", None)
    read = {key: values[key] for key in f"{SHARED} {PARTS[name][1]}".split()}
    return digest(facts, read, needs, code)


def old_revision(run: Run) -> str:
    """All was at revision 1."""
    return revision_text(dict.fromkeys(run.revisions, 1))
