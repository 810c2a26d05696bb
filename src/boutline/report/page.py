"""The page, and writing it beside its tables."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import combinations, compress
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from boutline.analysis.groups import Comparison
from boutline.analysis.measures import mean_of_known
from boutline.analysis.permutation import ALPHA
from boutline.analysis.transitions import INTERVAL
from boutline.core.arguments import as_path, check_optional, check_whole_number
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import real_path, write_text
from boutline.data.dataset import Dataset
from boutline.metrics.segments import METRICS
from boutline.plots.style import class_colours
from boutline.predictions.receipts import Receipt
from boutline.report import figures
from boutline.report.analysis import Analysis, Course, analyse
from boutline.report.arena import ArenaAnalysis, analyse_arena
from boutline.report.design import MOST_GROUPS, Design
from boutline.report.measures import Measure, measures
from boutline.report.study import Study, listed, load_study, open_tracks
from boutline.report.tables import (
    Row,
    comparison_rows,
    corrected_differences,
    effect_rows,
    tables,
    untracked_by_group,
)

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
    checks: Path | str | Sequence[Path | str] = (),
    by: str | Sequence[str] = (),
    within: str | Sequence[str] = (),
) -> Analysis | ArenaAnalysis:
    """Write the page and its tables, from a folder of predictions or else from the annotations.

    The tables of `checks`, and those that were answered in `boutline review`, correct the time per
    behaviour. Groups are compared `by` one or two columns of the metadata, `within` others.

    It gives the first track's analysis, which holds any others. With no labels, the arena's.
    """
    check_optional(float, width=width, fps=fps)
    check_whole_number("interval", interval, 1)
    predictions = None if predictions is None else as_path("predictions", predictions)
    _check_destination(output := as_path("output", output))
    files = [as_path("checks", file) for file in _listed(checks)]
    if files and not predictions:
        raise InputError("checks correct a model's predictions. Name their folder too.")
    parts = open_tracks(dataset, predictions, fps)
    first = next(iter(parts.values()))[0]
    with_arena, design = first.has_arena, Design.of(first, _listed(by), _listed(within))
    labelled = {name: part for name, part in parts.items() if predictions or part[0].annotated}
    studies = [
        replace(study, track=name if len(parts) > 1 else "")
        for name, (part, folder) in (labelled or ({} if with_arena else parts)).items()
        for study in _checked(load_study(part, folder, fps, design), part, files).by_subject(part)
    ]
    families = len(studies) + with_arena
    analyses = [analyse(study, width, interval, families) for study in studies]
    arena = analyse_arena(first, design, families) if with_arena else None
    written = tables(analyses, arena, design)
    page = _render(first.root.resolve().name, analyses, arena, design, written)
    Receipt(tables_folder(output), "tables").write(written)
    write_text(output, page)
    if arena and not analyses:
        return arena
    return replace(analyses[0], others=tuple(analyses[1:]), arena=arena)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _checked(study: Study, dataset: Dataset, files: list[Path]) -> Study:
    draws = dataset.journal.checks() if dataset.journal and study.predicted else []
    if not (files or draws):
        return study
    from boutline.data.formats.checks import read_checks  # which needs pandas
    from boutline.report.checks import with_checks

    return with_checks([*draws, *map(read_checks, files)], study, dataset)


def verdicts(analysis: Analysis | ArenaAnalysis) -> list[str]:
    """A line for each comparison. Where there are corrected results, they alone are findings."""
    study = analysis.study if isinstance(analysis, Analysis) else None
    heading = study.heading if study else "arena"
    where, checked = f" ({heading})" * bool(heading), not (study and study.predicted)
    if isinstance(analysis, Analysis) and analysis.correction:
        return [
            f"{contrast}{where}: {_corrected_verdict(rows)}"
            for contrast, rows in _by_contrast(corrected_differences(analysis)).items()
        ] + [analysis.correction.outlook()]
    lines = [
        f"{c.groups[1]} against {c.groups[0]}{where}: {c.verdict(checked)}"
        for c in analysis.comparisons
    ]
    if isinstance(analysis, Analysis) and analysis.course:
        lines += [
            f"{c.groups[1]} against {c.groups[0]}, over time{where}: {c.verdict(checked)}"
            for c in analysis.course.comparisons
        ]
    if analysis.interactions:
        found = sum(effect.adjusted <= ALPHA for effect in analysis.interactions)
        lines.append(
            f"Interaction{where}: {'' if checked else 'Unchecked. '}It is significant in "
            f"{found or 'none'} of {len(analysis.interactions)} tests."
        )
    return lines


def _by_contrast(rows: list[Row]) -> dict[str, list[Row]]:
    return {
        name: [r for r in rows if r["contrast"] == name] for name in (r["contrast"] for r in rows)
    }


def _corrected_verdict(rows: list[Row]) -> str:
    if found := [row["behaviour"] for row in rows if row["significant"]]:
        return f"After correction, time differs significantly in: {', '.join(found)}."
    return "After correction, no behaviour's time differs significantly."


def warnings_of(analysis: Analysis) -> list[str]:
    """What a reader must know of the recordings and the groups."""
    notes = list(analysis.study.notes)
    if never := list(compress(analysis.study.classes, analysis.study.never_predicted)):
        notes.append(
            f"The model never predicts {listed(never)}. That does not show that the animals never "
            "do it, so no measure is taken from its labels."
        )
    groups = [group for group in analysis.groups if group]
    if len(groups) > MOST_GROUPS:
        return [*notes, f"There are over {MOST_GROUPS} groups, so they are not compared."]
    if len(groups) < 2:
        return notes
    sessions = analysis.study.sessions
    notes += _metadata_notes([(s.name, s.group, s.animal) for s in sessions])
    if analysis.study.predicted and not analysis.study.manifest:
        notes.append(
            "It is not known which recordings the model was trained on, so the comparison cannot "
            "allow for their more accurate labels."
        )
    if len(analysis.study.design.factors) > 1 or analysis.correction:
        return notes
    compared = {comparison.groups for comparison in analysis.comparisons}
    return notes + [
        f"'{a}' and '{b}' are not compared. That takes two animals in each, and one that the model "
        "was trained on counts only against another that it was trained on."
        if analysis.study.manifest
        else f"'{a}' and '{b}' are not compared. That takes two animals in each."
        for a, b in combinations(groups, 2)
        if (a, b) not in compared
    ]


def _metadata_notes(recordings: list[tuple[str, str, str]]) -> list[str]:
    """From each recording's name, group and animal, where groups are compared."""
    notes = []
    if names := [name for name, group, _ in recordings if not group]:
        notes.append(f"Not compared, having no group: {listed(names)}.")
    if names := [name for name, group, animal in recordings if group and not animal]:
        notes.append(
            f"No animal is named for {listed(names)}, so each counts as a different one. If an "
            "animal was recorded twice, say so in the metadata, or the p-values are too small."
        )
    return notes


def all_warnings(analyses: list[Analysis], arena: ArenaAnalysis | None) -> list[str]:
    notes = [note for analysis in analyses for note in warnings_of(analysis)]
    if arena and arena.comparisons:
        notes += _metadata_notes(
            [*dict.fromkeys((w.recording, w.group, w.animal) for w in arena.walks)]
        )
    return list(dict.fromkeys(notes))


def _render(
    title: str,
    analyses: list[Analysis],
    arena: ArenaAnalysis | None,
    design: Design,
    files: dict[str, bytes],
) -> str:
    environment = Environment(
        loader=PackageLoader("boutline.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=number, p_value=p_value, listed=listed, verdict=_corrected_verdict
    )
    return environment.get_template("page.html").render(
        title=title,
        version=version("boutline"),
        alpha=ALPHA,
        metrics=METRICS,
        most_ethograms=MOST_ETHOGRAMS,
        warnings=all_warnings(analyses, arena),
        parts=[_part(analysis) for analysis in analyses],
        families=(len(analyses) + bool(arena)) * design.families,
        design=design,
        arena_interactions=effect_rows(arena.interactions, arena.tests, design) if arena else [],
        arena=arena,
        arena_comparisons=_comparisons(arena) if arena else [],
        arena_summary=_arena_summary(arena) if arena else {},
        walks=figures.walks(arena) if arena else "",
        downloads={name: b64encode(content).decode() for name, content in files.items()},
    )


def _comparisons(analysis: Analysis | ArenaAnalysis | Course) -> list[tuple[Comparison, list[Row]]]:
    return [
        (comparison, list(comparison_rows(analysis, place)))
        for place, comparison in enumerate(analysis.comparisons)
    ]


def _part(analysis: Analysis) -> dict[str, Any]:
    """What the page shows of one track or subject."""
    study = analysis.study
    estimate = study.manifest.estimate if study.manifest else None
    agreed = analysis.agreement
    colours = class_colours(study.classes, study.ignore)
    lengths = [len(session.labels) / session.rate for session in study.sessions]
    members = {
        group: [session for animal in animals for session in animal.sessions]
        for group, animals in analysis.groups.items()
    }
    drawn = len(study.classes) <= MOST_CLASSES_DRAWN and len(members) <= MOST_GROUPS + 1
    if not drawn:
        members = {"": study.sessions}
    return {
        "analysis": analysis,
        "total": sum(lengths),
        "estimate": estimate,
        "doubtful": {b.name for b in estimate.behaviours if b.caution()} if estimate else set(),
        "comparisons": _comparisons(analysis),
        "courses": _comparisons(analysis.course) if analysis.course else [],
        "interactions": effect_rows(analysis.interactions, analysis.tests, study.design),
        "contrasts": _by_contrast(corrected_differences(analysis)),
        "agreed": {(row["behaviour"], row["measure"]): row for row in agreed.measures}
        if agreed
        else {},
        "weakest": _weakest(analysis),
        "class_colours": dict(zip(study.classes, colours, strict=True)),
        "group_colours": figures.group_colours(analysis),
        "ethograms": [
            (
                group,
                len(sessions),
                figures.ethogram(sessions[:MOST_ETHOGRAMS], colours, max(lengths)),
            )
            for group, sessions in members.items()
        ],
        "figures": figures if drawn else None,
        "summary": _summary(analysis),
        "untracked": untracked_by_group(analysis),
    }


def _weakest(analysis: Analysis) -> Row | None:
    """The behaviour with the lowest F1, which an overall accuracy would hide."""
    manifest = analysis.study.manifest
    if analysis.agreement:
        rows = next(iter(analysis.agreement.frames.values())).behaviours()
    else:
        held_out = manifest.estimate.behaviours if manifest and manifest.estimate else ()
        rows = [b.model_dump() | {"behaviour": b.name} for b in held_out]
    return min((r for r in rows if r["recall"] is not None), key=lambda r: r["f1"], default=None)


def _summary(analysis: Analysis) -> dict[str, dict[Measure, Any]]:
    """By group and measure: the mean and the deviation of each class."""
    summary: dict[str, dict[Measure, Any]] = {}
    for group, animals in analysis.groups.items():
        each = [measures(animal.tally.whole, analysis.study.timed) for animal in animals]
        for measure in each[0]:
            values = np.concatenate([found[measure] for found in each])
            summary.setdefault(group, {})[measure] = _mean_and_deviation(values)
    return summary


def _arena_summary(arena: ArenaAnalysis) -> dict[str, Any]:
    """By group: the mean and the deviation of each test."""
    groups = dict.fromkeys(unit.group for unit in arena.units)
    return {
        group: _mean_and_deviation(np.array([u.values for u in arena.units if u.group == group]))
        for group in groups
    }


def _mean_and_deviation(values: Array) -> Any:
    """(animals, columns) as a list of each column's mean and standard deviation."""
    mean, others = mean_of_known(values), np.isfinite(values).sum(0) - 1
    variance = np.nansum((values - mean) ** 2, axis=0) / np.where(others > 0, others, np.nan)
    return np.c_[mean, np.sqrt(variance)].tolist()


def number(value: float | None, sign: str = "") -> str:
    """About three significant digits, without an exponent."""
    if value is None or not np.isfinite(value):
        return "–"
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
