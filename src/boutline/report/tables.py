"""The report's tables, as csv files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from boutline.analysis.measures import TimeBudget
from boutline.analysis.permutation import ALPHA
from boutline.analysis.transitions import transition_shares
from boutline.data.dataset import KNOWN_COLUMNS
from boutline.metrics.validation import Validation
from boutline.predictions.tables import csv_bytes
from boutline.report.analysis import Analysis, Course
from boutline.report.arena import ArenaAnalysis, Walk
from boutline.report.design import Design, Effect
from boutline.report.measures import Measure, measures
from boutline.report.study import Session, Study

Row = dict[Any, Any]
"""By column. A further column of the metadata has its name in a tuple."""


def tables(
    analyses: Sequence[Analysis], arena: ArenaAnalysis | None, design: Design
) -> dict[str, bytes]:
    """By file name. A table with no rows is left out, and so is a column of no track or subject."""
    rows: dict[str, list[Row]] = {}
    places = [{"track": a.study.track, "subject": a.study.subject} for a in analyses]
    used = [key for key in ("track", "subject") if any(place[key] for place in places)]
    for analysis, place in zip(analyses, places, strict=True):
        heading = {key: place[key] for key in used}
        for name, table in _tables_of(analysis).items():
            rows.setdefault(name, []).extend(heading | row for row in table)
    if arena:
        rows["arena.csv"] = [_walk_row(w, arena) | _further([w.about]) for w in arena.walks]
        rows["zones.csv"] = [
            r | _further([w.about]) for w in arena.walks for r in _zone_rows(w, arena)
        ]
        rows["arena_interactions.csv"] = effect_rows(arena.interactions, arena.tests, design)
        rows["arena_comparisons.csv"] = [
            {
                "place" if key == "behaviour" else key: cell
                for key, cell in row.items()
                if key != "next_behaviour"
            }
            for row in _comparison_table(arena)
        ]
    return {name: _csv(table) for name, table in rows.items() if table}


def _csv(table: list[Row]) -> bytes:
    """A column of the metadata that has the name of one of ours is told apart from it."""
    keys = dict.fromkeys(key for row in table for key in row)
    names = [
        key[0] + " (metadata)" * (key[0] in keys) if isinstance(key, tuple) else key for key in keys
    ]
    return csv_bytes(names, ([_cell(row.get(key)) for key in keys] for row in table))


def _further(rows: Sequence[Mapping[str, str]]) -> Row:
    """The further columns of the metadata. Where an animal's recordings differ, all are listed."""
    names = dict.fromkeys(name for row in rows for name in row if name not in KNOWN_COLUMNS)
    values = {name: dict.fromkeys(row[name] for row in rows if name in row) for name in names}
    return {(name,): "; ".join(found) for name, found in values.items()}


def _tables_of(analysis: Analysis) -> dict[str, list[Row]]:
    study, tallies = analysis.study, analysis.tallies
    agreed, labels = analysis.agreement, {"labels": "unchecked" if study.predicted else "annotated"}
    start = f"bin_start_{_unit(study)}"
    return {
        "behaviours.csv": [
            _about(s) | row | _censoring(row, s, study) | _further([s.about])
            for s, tally in tallies.items()
            for row in _budget_rows(tally.whole, study, 0)
        ],
        "animals.csv": [
            {"animal": animal.name, "group": animal.group, "recordings": len(animal.sessions)}
            | row
            | _further([session.about for session in animal.sessions])
            for animal in analysis.animals
            for row in _budget_rows(animal.tally.whole, study, 0)
        ],
        "time_bins.csv": [
            _about(s) | {start: place * analysis.width} | row | _further([s.about])
            for s, tally in tallies.items()
            for place in range(len(tally.binned.time))
            for row in _budget_rows(tally.binned, study, place)
        ],
        "untracked.csv": untracked_rows(study),
        "untracked_groups.csv": untracked_by_group(analysis),
        "transitions.csv": list(_transition_rows(analysis)),
        "comparisons.csv": [row | labels for row in _comparison_table(analysis)],
        "interactions.csv": [
            row | labels for row in effect_rows(analysis.interactions, analysis.tests, study.design)
        ],
        "courses.csv": [row | labels for row in _comparison_table(analysis.course)],
        "corrected.csv": corrected_rows(analysis),
        "corrected_differences.csv": corrected_differences(analysis),
        "estimate.csv": list(_estimate_rows(study)),
        "validation.csv": agreed.rows(Validation.by_group) if agreed else [],
        "validation_recordings.csv": agreed.rows(Validation.by_recording) if agreed else [],
        "validation_measures.csv": agreed.measures if agreed else [],
        "confusion.csv": agreed.rows(Validation.confusions) if agreed else [],
    }


def _censoring(row: Row, session: Session, study: Study) -> Row:
    censored = not row["bouts"] and row[f"observed_{_unit(study)}"]
    return {f"latency_censored_at_{_unit(study)}": session.observed if censored else None}


def corrected_rows(analysis: Analysis) -> list[Row]:
    return [
        {
            "group": time.group,
            "behaviour": time.behaviour,
            "time_percent": time.value,
            "low": time.low,
            "high": time.high,
            "predicted_percent": time.predicted,
            "animals": time.animals,
            "checks": time.checks,
        }
        for time in (analysis.correction.times if analysis.correction else ())
    ]


def corrected_differences(analysis: Analysis) -> list[Row]:
    if not (correction := analysis.correction):
        return []
    tests = [(analysis.tests[0][0], name, "") for name in correction.classes]
    return effect_rows(correction.effects, tests, analysis.study.design)


def effect_rows(
    effects: Sequence[Effect], tests: Sequence[tuple[Measure, str, str]], design: Design
) -> list[Row]:
    rows = []
    for question, column, estimate, adjusted in effects:
        (measure, behaviour, following), (low, high) = tests[column], estimate.interval
        first, second = (" / ".join(side) for side in zip(*question.pairs.values(), strict=True))
        rows.append(
            {
                "factor": " × ".join(design.factors[i] for i in question.pairs),
                "contrast": design.name(question),
                "group_a": first,
                "group_b": second,
                "behaviour": behaviour,
                "next_behaviour": following,
                "measure": measure,
                "difference": estimate.value,
                "low_95": low,
                "high_95": high,
                "p": estimate.p,
                "p_corrected": adjusted,
                "significant": adjusted <= ALPHA,
            }
        )
    return rows


def untracked_rows(study: Study) -> list[Row]:
    """A row for each recording, unless none has an untracked frame."""
    any_lost = any(session.untracked.any() for session in study.sessions)
    return [
        _about(s) | _untracked([s], study) | _further([s.about]) for s in study.sessions if any_lost
    ]


def untracked_by_group(analysis: Analysis) -> list[Row]:
    study, rows = analysis.study, []
    for group in analysis.groups if untracked_rows(study) else ():
        sessions = [session for session in study.sessions if session.group == group]
        counts = {
            "recordings": len(sessions),
            "recordings_with_a_loss": sum(bool(s.untracked.any()) for s in sessions),
        }
        rows.append({"group": group} | counts | _untracked(sessions, study))
    return rows


def _untracked(sessions: Sequence[Session], study: Study) -> Row:
    lost = sum(float(session.untracked.sum()) / session.rate for session in sessions)
    whole = sum(len(session.labels) / session.rate for session in sessions)
    return {f"untracked_{_unit(study)}": lost, "untracked_percent": 100 * lost / whole}


def _comparison_table(analysis: Analysis | ArenaAnalysis | Course | None) -> list[Row]:
    if not analysis:
        return []
    return [
        r for place in range(len(analysis.comparisons)) for r in comparison_rows(analysis, place)
    ]


def _about_walk(walk: Walk) -> Row:
    names = "recording", "individual", "animal", "group"
    return {name: getattr(walk, name) for name in names} | {"observed_s": walk.movement.observed}


def _walk_row(walk: Walk, arena: ArenaAnalysis) -> Row:
    observed, distance, *_ = walk.movement
    speed = distance / observed if observed else np.nan
    return _about_walk(walk) | {
        f"distance_{arena.unit}": distance,
        f"speed_{arena.unit}_per_s": speed,
    }


def _zone_rows(walk: Walk, arena: ArenaAnalysis) -> Iterator[Row]:
    observed, _, seconds, entries = walk.movement
    for zone, time, count in zip(arena.zones, seconds.tolist(), entries.tolist(), strict=True):
        percent = 100 * time / observed if observed else np.nan
        yield _about_walk(walk) | {
            "zone": zone,
            "time_s": time,
            "time_percent": percent,
            "entries": count,
        }


def comparison_rows(analysis: Analysis | ArenaAnalysis | Course, place: int) -> Iterator[Row]:
    """A row for each measure that could be tested."""
    comparison = analysis.comparisons[place]
    test = comparison.test
    for i in np.flatnonzero(np.isfinite(test.p)):
        measure, behaviour, following = analysis.tests[i]
        yield {
            "group_a": comparison.groups[0],
            "group_b": comparison.groups[1],
            "behaviour": behaviour,
            "next_behaviour": following,
            "measure": measure,
            "n_a": comparison.counts[0, i],
            "n_b": comparison.counts[1, i],
            "mean_a": comparison.means[0, i],
            "mean_b": comparison.means[1, i],
            "difference": test.difference[i],
            "low_95": test.low[i],
            "high_95": test.high[i],
            "hedges_g": comparison.effect[i],
            "p": test.p[i],
            "p_corrected": comparison.adjusted[i],
            "significant": bool(comparison.adjusted[i] <= ALPHA),
            "test": f"{'exact' if test.exact else 'Monte Carlo'} permutation",
            "paired_animals": comparison.paired,
            "factor": comparison.factor,
        }


def _cell(cell: Any) -> Any:
    if isinstance(cell, Measure):
        return cell.key
    return round(float(cell), 6) if isinstance(cell, float) else cell


def _unit(study: Study) -> str:
    return "s" if study.timed else "frames"


def _about(session: Session) -> Row:
    s = session
    return {"recording": s.name, "animal": s.animal, "group": s.group, "source": s.source}


def _budget_rows(budget: TimeBudget, study: Study, place: int) -> Iterator[Row]:
    """A row per behaviour, for one bin."""
    budget = TimeBudget(*(part[place] for part in budget))
    columns = {
        f"observed_{_unit(study)}": budget.observed,
        f"time_{_unit(study)}": budget.time,
        "bouts": budget.bouts.astype(int),
        **{measure.key: values for measure, values in measures(budget, study.timed).items()},
    }
    for row in zip(study.classes, *(values.tolist() for values in columns.values()), strict=True):
        yield dict(zip(["behaviour", *columns], row, strict=True))


def _transition_rows(analysis: Analysis) -> Iterator[Row]:
    """The transitions that occur."""
    classes = analysis.study.classes
    for session, tally in analysis.tallies.items():
        counts = tally.transitions
        shares, changes = transition_shares(counts), transition_shares(counts, changes_only=True)
        for before, after in np.argwhere(counts).tolist():
            yield (
                _about(session)
                | {
                    "before": classes[before],
                    "after": classes[after],
                    "frames": counts[before, after],
                    "percent": shares[before, after],
                    "percent_of_changes": changes[before, after],
                }
                | _further([session.about])
            )


def _estimate_rows(study: Study) -> Iterator[Row]:
    estimate = study.manifest.estimate if study.manifest else None
    for b in estimate.behaviours if estimate else ():
        yield {
            "behaviour": b.name,
            **b.model_dump(exclude={"name", "time_error"}),
            "time_error_percent": b.time_error and b.time_error.value,
            "time_error_low": b.time_error and b.time_error.low,
            "time_error_high": b.time_error and b.time_error.high,
            "caution": b.caution(),
        }
