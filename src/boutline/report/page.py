"""The page, and writing it beside its tables."""

from base64 import b64encode
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from boutline.analysis.measures import mean_of_known
from boutline.analysis.permutation import ALPHA
from boutline.analysis.transitions import INTERVAL
from boutline.core.arguments import as_path, check_optional, check_whole_number
from boutline.core.errors import InputError
from boutline.core.files import real_path, write_text
from boutline.data.dataset import Dataset
from boutline.data.opening import open_dataset
from boutline.metrics.segments import METRICS
from boutline.plots.style import class_colours
from boutline.predictions.manifest import read_manifest
from boutline.predictions.receipts import Receipt
from boutline.report import figures
from boutline.report.analysis import MOST_GROUPS, Analysis, Measure, analyse, measures
from boutline.report.study import listed, load_study
from boutline.report.tables import comparison_rows, tables

SIGNATURE = b'<meta name="generator" content="Boutline'
MOST_ETHOGRAMS = 100
"""Recordings drawn per group."""
MOST_CLASSES_DRAWN = 64


def tables_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_tables")


def _check_destination(path: Path) -> None:
    """Refuse a place where a report would destroy anything but an earlier report."""
    if path.suffix.lower() not in (".html", ".htm") or real_path(path).is_dir():
        raise InputError("a report is a file whose name ends in .html", path)
    if path.exists() and path.stat().st_size and SIGNATURE not in path.read_bytes():
        raise InputError(
            "this file is not a Boutline report, so it is kept. Choose a new -o.", path
        )


def make_report(
    dataset: Dataset | Path | str,
    predictions: Path | str | None,
    output: Path | str,
    *,
    width: float | None = None,
    interval: int = INTERVAL,
    fps: float | None = None,
) -> Analysis:
    """Write the page and its tables, from a folder of predictions or else from the annotations."""
    check_optional(float, width=width, fps=fps)
    check_whole_number("interval", interval, 1)
    predictions = None if predictions is None else as_path("predictions", predictions)
    _check_destination(output := as_path("output", output))
    if not isinstance(dataset, Dataset):
        manifest = read_manifest(predictions) if predictions else None
        dataset = open_dataset(dataset, manifest.recipe if manifest else None, fps=fps)
    analysis = analyse(load_study(dataset, predictions, fps), width, interval)
    files = tables(analysis)
    page = _render(analysis, files)
    Receipt(tables_folder(output), "tables").write(files)
    write_text(output, page)
    return analysis


def warnings_of(analysis: Analysis) -> list[str]:
    """What a reader must know of the recordings and the groups."""
    notes = list(analysis.study.notes)
    groups = [group for group in analysis.groups if group]
    if len(groups) > MOST_GROUPS:
        return [*notes, f"There are over {MOST_GROUPS} groups, so they are not compared."]
    if len(groups) < 2:
        return notes
    sessions = analysis.study.sessions
    if names := [session.name for session in sessions if not session.group]:
        notes.append(f"Not compared, having no group: {listed(names)}.")
    if names := [session.name for session in sessions if session.group and not session.animal]:
        notes.append(
            f"No animal is named for {listed(names)}, so each counts as a different one. If an "
            "animal was recorded twice, say so in the metadata, or the p-values are too small."
        )
    if analysis.study.predicted and not analysis.study.manifest:
        notes.append(
            "It is not known which recordings the model was trained on, so the comparison cannot "
            "allow for their more accurate labels."
        )
    compared = {comparison.groups for comparison in analysis.comparisons}
    return notes + [
        f"'{a}' and '{b}' are not compared. That takes two animals in each, and one that the model "
        "was trained on counts only against another that it was trained on."
        if analysis.study.manifest
        else f"'{a}' and '{b}' are not compared. That takes two animals in each."
        for a, b in combinations(groups, 2)
        if (a, b) not in compared
    ]


def _render(analysis: Analysis, files: dict[str, bytes]) -> str:
    study = analysis.study
    environment = Environment(
        loader=PackageLoader("boutline.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, p_value=p_value, listed=listed)
    estimate = study.manifest.estimate if study.manifest else None
    colours = class_colours(study.classes, study.ignore)
    lengths = [len(session.labels) / session.rate for session in study.sessions]
    members = {
        group: [session for animal in animals for session in animal.sessions]
        for group, animals in analysis.groups.items()
    }
    drawn = len(study.classes) <= MOST_CLASSES_DRAWN and len(members) <= MOST_GROUPS + 1
    if not drawn:
        members = {"": study.sessions}
    return environment.get_template("page.html").render(
        analysis=analysis,
        study=study,
        version=version("boutline"),
        alpha=ALPHA,
        total=sum(lengths),
        warnings=warnings_of(analysis),
        estimate=estimate,
        metrics=METRICS,
        doubtful={b.name for b in estimate.behaviours if b.caution()} if estimate else set(),
        comparisons=[
            (comparison, list(comparison_rows(analysis, place)))
            for place, comparison in enumerate(analysis.comparisons)
        ],
        class_colours=dict(zip(study.classes, colours, strict=True)),
        group_colours=figures.group_colours(analysis),
        ethograms=[
            (
                group,
                len(sessions),
                figures.ethogram(sessions[:MOST_ETHOGRAMS], colours, max(lengths)),
            )
            for group, sessions in members.items()
        ],
        most_ethograms=MOST_ETHOGRAMS,
        figures=figures if drawn else None,
        summary=_summary(analysis),
        downloads={name: b64encode(content).decode() for name, content in files.items()},
    )


def _summary(analysis: Analysis) -> dict[str, dict[Measure, Any]]:
    """By group and measure: (classes, 2) of the mean and the standard deviation over animals."""
    summary: dict[str, dict[Measure, Any]] = {}
    for group, animals in analysis.groups.items():
        each = [measures(animal.tally.whole, analysis.study.timed) for animal in animals]
        for measure in each[0]:
            values = np.concatenate([found[measure] for found in each])
            mean, others = mean_of_known(values), np.isfinite(values).sum(0) - 1
            variance = np.nansum((values - mean) ** 2, axis=0) / np.where(
                others > 0, others, np.nan
            )
            summary.setdefault(group, {})[measure] = np.c_[mean, np.sqrt(variance)].tolist()
    return summary


def number(value: float, sign: str = "") -> str:
    """About three significant digits, without an exponent."""
    if not np.isfinite(value):
        return "–"
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
