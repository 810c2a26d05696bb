"""Rules that hold across the project."""

import ast
import re
from pathlib import Path

import pytest
import yaml

from docs import make_settings

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/boutline"
LAYERS = [
    {"core"},
    {"nn"},
    {"data"},
    {"metrics"},
    {"analysis", "predictions"},
    {"segmentation", "boundaries"},
    {"plots"},
    {"report", "api"},
    {"bench"},
    {"cli", "__init__", "__main__"},
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_go_one_way():
    level = {name: i for i, names in enumerate(LAYERS) for name in names}
    for path in SOURCE.rglob("*.py"):
        layer = level[path.relative_to(SOURCE).parts[0].removesuffix(".py")]
        for package, *rest in imports(path):
            assert package not in ("snakemake", "dvc", "workflow_scripts"), path
            assert package != "boutline" or level[rest[0]] <= layer, (path, rest)


def test_the_settings_page_is_current():
    assert make_settings.PAGE.read_text(encoding="utf-8") == make_settings.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_conda_environment_has_the_pinned_versions():
    pins = (ROOT / "envs/constraints.txt").read_text().split()
    environment = yaml.safe_load((ROOT / "envs/boutline.yaml").read_text())
    assert {"torch==2.13.0"} <= set(environment["dependencies"][-1]["pip"]) <= set(pins)
