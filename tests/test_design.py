"""Rules that hold across the project."""

import ast
import re
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

import boutline
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from docs import make_results, make_settings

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
    {"review"},
    {"bench"},
    {"cli", "__init__", "__main__"},
]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_tables_of_results_are_those_of_the_ledger():
    for page, text in make_results.pages().items():
        assert " -->\n| F1@50 / accuracy" in text
        assert page.read_text(encoding="utf-8") == text


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_mstcn(Path("gtea"), simulate([200] * 8, 6, 3), class_names(3))
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert float(capsys.readouterr().out.split()[0]) > 0.9
    assert Path("report.html").exists()


def test_the_imports_that_the_first_release_documented_work():
    for place in (
        *(f"boutline:{name}" for name in boutline.__all__),
        "boutline.boundaries.model:BoundaryModel",
        "boutline.data.video:read_video",
        "boutline.data.video:video_timeline",
        "boutline.data.video_recipe:VideoRecipe",
        "boutline.metrics.boundaries:Truth",
        "boutline.metrics.boundaries:count",
        "boutline.segmentation.losses:cross_entropy",
    ):
        part = resolve_name(place)
        assert signature(part.__init__ if isinstance(part, type) else part).parameters


def test_the_conda_environment_has_the_pinned_versions():
    pins = (ROOT / "envs/constraints.txt").read_text().split()
    environment = yaml.safe_load((ROOT / "envs/boutline.yaml").read_text())
    assert {"torch==2.16.0"} <= set(environment["dependencies"][-1]["pip"]) <= set(pins)
    assert f"python={(ROOT / '.python-version').read_text().strip()}" in environment["dependencies"]
