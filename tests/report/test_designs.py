"""Strata, factors, time and censoring, against plain references and in simulation."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import boutline
from boutline.analysis.contrasts import Place, estimate, holm, questions, weights_of
from boutline.analysis.measures import uncensored
from boutline.report.analysis import analyse
from boutline.report.design import Design
from boutline.review.demo import BEHAVIOURS, write_study
from tests.report import simulated_studies as simulated


def first_contrast(places, values):
    return estimate(places, weights_of(next(questions(places)), places), values)


def test_a_contrast_is_welchs_test_or_the_paired_one():
    values = np.random.default_rng(0).normal(size=12) * np.arange(12)
    apart = [Place(str(i), ("ab"[i > 3],)) for i in range(12)]
    paired = [Place(str(i % 6), ("ab"[i // 6],)) for i in range(12)]
    references = (
        stats.ttest_ind(values[4:], values[:4], equal_var=False),
        stats.ttest_rel(values[6:], values[:6]),
    )
    for places, reference in zip((apart, paired), references, strict=True):
        found = first_contrast(places, values)
        assert found.p == pytest.approx(reference.pvalue)
        assert found.interval == pytest.approx(tuple(reference.confidence_interval()))


def test_strata_and_interactions_by_hand():
    cells = {
        ("a", "F"): [0, 2],
        ("b", "F"): [2, 4],
        ("a", "M"): [9, 11],
        ("b", "M"): [14, 16, 16, 18],
    }
    places = [Place(f"{cell}{i}", cell) for cell, found in cells.items() for i in range(len(found))]
    values = np.concatenate(list(cells.values())).astype(float)
    group, sex, both = (estimate(places, weights_of(q, places), values) for q in questions(places))
    assert group.value == pytest.approx((2 * 1 + 6 * 4 / 3) / (1 + 4 / 3))
    assert sex.value == pytest.approx((9 * 1 + 13 * 4 / 3) / (1 + 4 / 3))
    assert (both.value, both.variance) == pytest.approx((4, 3 + 8 / 3 / 4))
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("seed", range(5))
def test_the_mean_latency_is_kaplan_and_meiers(seed):
    rng = np.random.default_rng(seed)
    starts, ends = rng.exponential(60, 30), rng.uniform(20, 100, 30)
    found = uncensored(np.where(starts < ends, starts, np.nan)[:, None], ends)
    waited = np.minimum(starts, ends)
    curve = stats.ecdf(stats.CensoredData.right_censored(waited, starts >= ends)).sf
    area = np.diff(curve.quantiles, prepend=0) @ np.r_[1, curve.probabilities[:-1]]
    assert found.mean() == pytest.approx(area)


@pytest.mark.parametrize("name", simulated.NO_DIFFERENCE)
def test_few_studies_find_a_difference_that_is_not_there(name):
    studies, most = (200, 0.08) if name.startswith("Checked") else (20, 0.15)
    assert simulated.share_found(simulated.NO_DIFFERENCE[name], studies) <= most


@pytest.mark.parametrize("name", simulated.A_DIFFERENCE)
def test_most_find_one_that_is(name):
    assert simulated.share_found(simulated.A_DIFFERENCE[name], 10) >= 0.6


def test_ignoring_the_strata_or_the_checks_would_mislead():
    rng, rows = (
        np.random.default_rng(0),
        simulated.animals({k: 3 * n for k, n in simulated.UNEVEN.items()}),
    )
    confounded = analyse(
        simulated.study_of(rows, Design(), rng, lambda row: simulated.males(row) ** 2)
    )
    misread = analyse(simulated.predicted(simulated.study_of(rows, Design(), rng), rng))
    assert all(np.nanmin(found.comparisons[0].adjusted) < 0.05 for found in (confounded, misread))


def test_a_course_over_time_differs_where_no_total_does():
    study = simulated.study_of(
        simulated.animals(simulated.balanced(4)), Design(by_time=True), np.random.default_rng(0)
    )
    for i, session in enumerate(study.sessions):
        labels = session.labels.copy()
        labels[slice(0, 700) if session.group == "treated" else slice(-700, None)] = 1
        study.sessions[i] = replace(session, labels=labels)
    found = analyse(study, width=25)
    (course,), (overall,) = found.course.comparisons, found.comparisons
    differing = {found.course.tests[i][0].key for i in np.flatnonzero(course.adjusted <= 0.05)}
    assert {"time_percent_from_0_s", "time_percent_from_75_s"} <= differing
    assert all(
        p > 0.05
        for (m, *_), p in zip(found.tests, overall.adjusted, strict=True)
        if m.key == "time_percent"
    )


def test_any_column_is_kept_and_can_be_compared(tmp_path, cli):
    truth = write_study(study := tmp_path / "study", 12, 300)
    (study / "labels").mkdir()
    for name, labels in truth.items():
        labels[labels == 3] = 0 if name == "pair01" else 3
        (study / f"labels/{name}.txt").write_text("".join(f"{BEHAVIOURS[i]}\n" for i in labels))
    lines = (study / "recordings.csv").read_text().splitlines()
    more = ["Body Weight;Source", *(f"{20 + i};=vendor" for i in range(12))]
    rows = (f"{line.replace(',', ';')};{cells}" for line, cells in zip(lines, more, strict=True))
    (study / "recordings.csv").write_text("\n".join(["Our animals", *rows]))
    about = "features: pose/*.csv\nfps: 25\nannotations: labels\nmetadata: recordings.csv\n"
    (study / "dataset.yaml").write_text(about + "pose: {pixels_per_cm: 10}")

    def table(name):
        return list(
            csv.DictReader((tmp_path / f"r_tables/{name}.csv").read_text("utf-8-sig").splitlines())
        )

    status, out, _ = cli("report", study, "-o", tmp_path / "r.html", "--by", "Group", "--by", "sex")
    assert status == 0 and "M against F" in out and "Interaction (arena)" in out
    for name in ("behaviours", "animals", "time_bins", "transitions", "arena"):
        assert (table(name)[0]["sex"], table(name)[0]["body weight"]) == ("F", "20")
    assert (table("behaviours")[0]["source"], table("behaviours")[0]["source (metadata)"]) == (
        "annotated",
        "'=vendor",
    )
    assert {row["factor"] for row in table("comparisons")} == {"group", "sex"}
    assert table("interactions")[0]["contrast"] == "treated less control, in M against F"
    never, pooled = (
        next(r for r in table(n) if r["behaviour"] == "spin") for n in ("behaviours", "animals")
    )
    assert (never["latency_s"], never["latency_censored_at_s"], pooled["latency_s"]) == (
        "",
        "12.0",
        "12.0",
    )
    assert "compared by group and sex" in (tmp_path / "r.html").read_text("utf-8")

    assert (
        "over time"
        in cli("report", study, "-o", tmp_path / "r.html", "--by", "time", "--bin", "4")[1]
    )
    with pytest.raises(boutline.InputError, match="the metadata has no 'sx'"):
        boutline.make_report(study, None, tmp_path / "r.html", within="sx")
    with pytest.raises(boutline.InputError, match="one or two columns"):
        boutline.make_report(study, None, tmp_path / "r.html", by=["group", "sex", "time"])
