"""The report's tables, as csv files."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boutline.analysis.measures import TimeBudget
from boutline.analysis.permutation import ALPHA
from boutline.analysis.transitions import transition_shares
from boutline.predictions.tables import csv_bytes
from boutline.report.analysis import Analysis, measures
from boutline.report.arena import ArenaAnalysis, Walk
from boutline.report.study import Session, Study

Row = dict[str, Any]


def tables(analyses: Sequence[Analysis], arena: ArenaAnalysis | None) -> dict[str, bytes]:
    """By file name. A table with no rows is left out, and so is a column of no track or subject."""
    rows: dict[str, list[Row]] = {}
    places = [{"track": a.study.track, "subject": a.study.subject} for a in analyses]
    used = [key for key in ("track", "subject") if any(place[key] for place in places)]
    for analysis, place in zip(analyses, places, strict=True):
        heading = {key: place[key] for key in used}
        for name, table in _tables_of(analysis).items():
            rows.setdefault(name, []).extend(heading | row for row in table)
    if arena:
        rows["arena.csv"] = [_walk_row(walk, arena) for walk in arena.walks]
        rows["zones.csv"] = [row for walk in arena.walks for row in _zone_rows(walk, arena)]
        rows["arena_comparisons.csv"] = [
            {
                "place" if key == "behaviour" else key: cell
                for key, cell in row.items()
                if key != "next_behaviour"
            }
            for row in _comparison_table(arena)
        ]
    return {
        name: csv_bytes(list(table[0]), (list(map(_rounded, row.values())) for row in table))
        for name, table in rows.items()
        if table
    }


def _tables_of(analysis: Analysis) -> dict[str, list[Row]]:
    study, tallies = analysis.study, analysis.tallies
    start = f"bin_start_{_unit(study)}"
    return {
        "behaviours.csv": [
            _about(session) | row
            for session, tally in tallies.items()
            for row in _budget_rows(tally.whole, study, 0)
        ],
        "animals.csv": [
            {"animal": animal.name, "group": animal.group, "recordings": len(animal.sessions)} | row
            for animal in analysis.animals
            for row in _budget_rows(animal.tally.whole, study, 0)
        ],
        "time_bins.csv": [
            _about(session) | {start: place * analysis.width} | row
            for session, tally in tallies.items()
            for place in range(len(tally.binned.time))
            for row in _budget_rows(tally.binned, study, place)
        ],
        "untracked.csv": untracked_rows(study),
        "untracked_groups.csv": untracked_by_group(analysis),
        "transitions.csv": list(_transition_rows(analysis)),
        "comparisons.csv": _comparison_table(analysis),
        "estimate.csv": list(_estimate_rows(study)),
    }


def untracked_rows(study: Study) -> list[Row]:
    """A row for each recording, unless none has an untracked frame."""
    any_lost = any(session.untracked.any() for session in study.sessions)
    return [_about(s) | _untracked([s], study) for s in study.sessions if any_lost]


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


def _comparison_table(analysis: Analysis | ArenaAnalysis) -> list[Row]:
    return [
        row | {"measure": row["measure"].key}
        for place in range(len(analysis.comparisons))
        for row in comparison_rows(analysis, place)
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


def comparison_rows(analysis: Analysis | ArenaAnalysis, place: int) -> Iterator[Row]:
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
        }


def _rounded(cell: Any) -> Any:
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
            yield _about(session) | {
                "before": classes[before],
                "after": classes[after],
                "frames": counts[before, after],
                "percent": shares[before, after],
                "percent_of_changes": changes[before, after],
            }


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
