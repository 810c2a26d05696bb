"""The methods and pre-trainings that exist, found by their files and without importing torch.

Each file defines `train(run)`, and may state two constants:

    READS        the sections of the settings that it uses (default: all)
    PRETRAINING  the pre-training whose weights it starts from (default: none)
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from boutline.errors import InputError, suggest
from boutline.segmentation.settings import Settings
from boutline.settings import Section

Kind = Literal["methods", "pretraining"]
SECTIONS = tuple(name for name, value in Settings() if isinstance(value, Section))


@dataclass(frozen=True)
class Method:
    name: str
    module: str
    reads: tuple[str, ...]
    pretraining: str | None

    def load(self) -> Callable[..., Any]:
        train: Callable[..., Any] = import_module(self.module).train
        return train

    def visible(self, settings: Settings) -> Settings:
        """`settings` with None for each section that is not read, so that `READS` cannot lie."""
        return settings.model_copy(update={s: None for s in SECTIONS if s not in self.reads})


def names(kind: Kind = "methods") -> list[str]:
    files = (Path(__file__).parent / kind).glob("[!_.]*.py")
    return sorted(path.stem.replace("_", "-") for path in files)


@cache
def find(name: str, kind: Kind = "methods") -> Method:
    if name not in names(kind):
        raise InputError(f"unknown method '{name}'. {suggest(name, names(kind))}")
    stem = name.replace("-", "_")
    source = (Path(__file__).parent / kind / f"{stem}.py").read_text(encoding="utf-8")
    stated = {
        target: ast.literal_eval(node.value)
        for node in ast.parse(source).body
        if isinstance(node, ast.Assign)
        and (target := ast.unparse(node.targets[0])) in ("READS", "PRETRAINING")
    }
    module = f"{__package__}.{kind}.{stem}"
    return Method(name, module, stated.get("READS", SECTIONS), stated.get("PRETRAINING"))
