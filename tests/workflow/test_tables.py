import csv
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from boutline.core.errors import InputError
from boutline.segmentation.methods import supervised
from tests.workflow.made_up import ABSENT, BASE, Experiment, simulated
from workflow_scripts.papers import smc_nca
from workflow_scripts.papers.quoted import quotes
from workflow_scripts.papers.rendering import Table, Value, as_csv, as_latex, as_markdown

GTEA = {"gtea": {**BASE["datasets"]["gtea"], "splits": [1, 2]}}


def find(rows, **labels):
    (row,) = (row for row in rows if labels.items() <= row.items())
    return row


def numbers(row, *columns):
    return pytest.approx([float(row[column]) for column in columns], abs=1e-3)


def test_means_deviations_and_gains(tmp_path):
    rows, md, tex = Experiment(tmp_path, note="Made up.").table("smc-nca-V")
    # Supervised has 40, 42, 42, 44 and SMC-NCA 50, 52, 54, 56: gains of 10, 10, 12, 12.
    expected = {"Supervised": (42, 8 / 3), "SMC-NCA": (53, 20 / 3)}
    for method, (mean, variance) in expected.items():
        row = find(rows, Labelled="5%", Method=method)
        assert numbers(row, "F1@10", "F1@10 sd") == [mean, variance**0.5]
        assert (row["Recordings"], row["Runs"], row["Protocol"]) == ("3", "4", "strict")
    full = find(rows, Labelled="100%", Method="SMC-NCA")
    assert (full["Recordings"], full["Runs"], full["F1@10"]) == ("20–21", "2", "52.0")
    # The splits' mean gains are 10 and 12, and t(0.975, 1) is 12.706.
    assert "+11.0 (−1.7, +23.7)" in md and r"53.0 $\pm$ 2.6" in tex
    for text in md, tex:
        for said in "Made up.", "Protocol strict", "F1: rest on a (simulated)", "Experiment test":
            assert said in text


def test_one_run_has_no_deviation(tmp_path):
    rows, md, _ = Experiment(tmp_path, {"a": simulated(splits=[2])}).table("smc-nca-VII")
    assert find(rows, Method="SMC")["F1@10"] == "32.0"
    assert "F1@10 sd" not in rows[0] and "32.0 |" in md


def test_a_missing_run_is_an_error(tmp_path):
    experiment = Experiment(tmp_path)
    experiment.fill("table-smc-nca-V")
    shutil.rmtree(experiment.products["table-smc-nca-V"].runs[1].folder)
    with pytest.raises(InputError, match="selection2"):
        experiment.make("table-smc-nca-V", fill=False)


def test_an_absent_dataset_is_listed_and_the_rest_goes_on(tmp_path):
    experiment = Experiment(tmp_path, {"pdmb": ABSENT}, benchmarks=["pdmb", "a"])
    rows, md, _ = experiment.table("smc-nca-VI")
    assert [row["Acc"] for row in rows] == ["not run"] * 3 + ["36.0", "57.0", "21.0"]
    assert "pdmb was not run. Ask its authors. Expected at data" in md


def test_the_protocol_switches_every_table(tmp_path):
    experiment = Experiment(tmp_path, protocol="published", behaviour="a")
    protocols = {
        target: {run.about.get("protocol") for run in product.runs}
        for target, product in experiment.products.items()
    }
    assert [t for t in protocols if "strict" in protocols[t]] == ["table-smc-nca-VIII-test-videos"]
    rows, md, _ = experiment.table("smc-nca-V")
    assert (rows[0]["F1@10"], rows[0]["Protocol"]) == ("47.0", "published")
    assert "Protocol published" in md and "Protocol strict" not in md


def test_what_the_test_videos_were_worth(tmp_path):
    experiment = Experiment(tmp_path)
    rows, _, _ = experiment.table("smc-nca-VIII-test-videos")
    assert numbers(find(rows, Labelled="5%", Method="Worth to ICC"), "Edit", "Edit low") == [5, 5]
    rows, _, _ = experiment.table("smc-nca-VIII-published")
    assert find(rows, Labelled="5%", Method="ICC")["F1@10"] == "52.0"


@pytest.mark.parametrize(
    ("splits", "mean", "reach"),
    # Against SMC-NCA the splits' means are −20, −22 and −24; t(0.975, 2) is 4.3027.
    [([1, 2, 3], -22, 4.3027 * 2 / 3**0.5), ([1], -20, 0)],
)
def test_a_new_variant_is_compared_in_pairs(tmp_path, splits, mean, reach):
    variants = {"mine": {"method": "forest"}, "wide": {"pretraining": "scvrl"}}
    experiment = Experiment(tmp_path, {"a": simulated(splits=splits)}, variants)
    row = find(experiment.table("methods")[0], Labelled="5%", Method="mine − SMC-NCA")
    assert numbers(row, "Acc", "Acc low", "Acc high") == [mean, mean - reach, mean + reach]
    assert find(experiment.table("pretrainings")[0], Method="wide − SMC")["Acc"] == "0.0"


def test_every_variant_of_the_config_is_shown(tmp_path):
    products = Experiment(tmp_path).products.values()
    shown = {run.about.get("variant") for p in products if p.kind == "table" for run in p.runs}
    shown -= {None}
    decoded = {f"{name}-decoded" for name in ("supervised", "icc", "smc-nca")}
    assert shown == set(BASE["variants"]) | decoded


@pytest.mark.parametrize(("benchmarks", "behaviour"), [("", "a"), ("a", None), ("abcd", "pdmb")])
def test_any_number_of_datasets(tmp_path, benchmarks, behaviour):
    datasets = {name: simulated(splits=[1], options={"seed": ord(name)}) for name in "abcd"}
    datasets["b"]["fractions"] = [100]
    experiment = Experiment(
        tmp_path,
        datasets | {"pdmb": ABSENT},
        benchmarks=list(benchmarks),
        behaviour=behaviour,
        fractions=[100, 30],
        selections=1,
    )
    names = [p.name for p in experiment.products.values() if p.kind == "table"]
    tables = {name.removeprefix("smc-nca-"): experiment.table(name)[0] for name in names}
    assert all(tables.values())
    assert ("III" in tables, "XI" in tables) == (len(benchmarks) > 2, bool(behaviour))
    if len(benchmarks) == 4:
        blocks = Counter((row["Dataset"][0], row["Labelled"]) for row in tables["VI"])
        assert list(blocks) == [("a", "30%"), ("b", "100%"), ("c", "30%"), ("d", "30%")]
        assert {row["Dataset"][0] for row in tables["III"]} == {"c", "d"}


def test_settings_come_from_the_config(tmp_path):
    settings = {"schedule": 0.5, "classify.head_rate": 0.02}
    experiment = Experiment(tmp_path, GTEA, benchmarks=["gtea", "a"], settings=settings)
    rows, _, _ = experiment.table("smc-nca-I")
    row = find(rows, Dataset="GTEA", Stage="Stage 1: C")
    assert numbers(row, "Learning rate", "Epochs", "Batch") == [0.02, 200, 4]
    assert rows[-1]["Epochs"] == "auto"


def test_printed_figures_stand_only_beside_their_own_dataset(tmp_path):
    experiment = Experiment(tmp_path, GTEA, benchmarks=["a", "gtea"], width=2048)
    rows, _, _ = experiment.table("smc-nca-reproduction")
    cell = {"Table": "V", "Dataset": "GTEA", "Labelled": "5%", "Method": "SMC-NCA"}
    sources = "Ours (strict)", "Printed (quoted)", "Difference"
    assert [find(rows, **cell, Source=s)["F1@10"] for s in sources] == ["53.0", "81.9", "-28.9"]
    stand_in = {row["Source"] for row in rows if row["Dataset"] == "a (simulated) (stand-in)"}
    assert stand_in == {"Ours (strict)", "Ours (published)"}
    page = experiment.make("page-smc-nca-reproduction")["md"].read_text(encoding="utf-8")
    assert "53.0 ± 2.6" in page and "−28.9" in page

    rows, _, _ = experiment.table("smc-nca-IX")
    quoted, ours = find(rows, Method="DiffAct (quoted)"), find(rows, Method="ICC", Labelled="5%")
    columns = "a (simulated) (stand-in)", "GTEA", "50Salads"
    assert [quoted[column] for column in columns] == ["", "82.2", "88.9"]
    assert [ours[column] for column in columns] == ["51.0", "51.0", ""]


def test_a_benchmark_with_other_features_is_a_stand_in(tmp_path):
    rows, _, _ = Experiment(tmp_path, GTEA, benchmarks=["gtea"]).table("smc-nca-reproduction")
    assert {(row["Dataset"], row["Source"][:4]) for row in rows} == {("GTEA (stand-in)", "Ours")}


def test_a_printed_gain_is_computed(tmp_path):
    """The paper prints 20.3 for 55.3 − 35.2."""
    only = ["table-smc-nca-XI", "table-smc-nca-reproduction"]
    experiment = Experiment(tmp_path, {"pdmb": ABSENT}, behaviour="pdmb", only=only)
    rows, _, _ = experiment.table("smc-nca-reproduction")
    assert find(rows, Method="Gain", Source="Printed (quoted)")["Edit"] == "20.1"
    assert {row["Table"] for row in rows} == {"XI"}
    assert not any(row["Source"] == "Difference" for row in rows)


def test_every_quoted_figure_has_its_cell(tmp_path):
    papers = {key: BASE[key] for key in ("benchmarks", "fractions", "datasets")}
    config = Experiment(tmp_path, behaviour="pdmb", **papers).planner.config
    for table in filter(lambda table: table.printed, smc_nca.table_layouts(config)):
        ours = {(cell.dataset, cell.variant, cell.fraction) for cell in table.cells()}
        ours = {cell for cell in ours if cell[1] != "unaugmented"}
        printed = {key[:3] for key in quotes("smc-nca", table.printed)}
        assert printed == {cell for cell in ours if (table.printed, cell[2]) != ("V", 40)}


def test_text_stays_text():
    text = "=a|<b>*c* _d_ [e](f) 5% & $g$ \\h{}"
    table = Table(text, [text, "n"], [[text, Value(-0.01)]], notes=["1. " + text])
    html = MarkdownIt().enable("table").render(as_markdown(table))
    assert html.count(text.replace("&", "&amp;").replace("<b>", "&lt;b&gt;")) == 4
    assert "<ol>" not in html and ">0.0<" in html
    escaped = r"=a$|$$<$b$>${*}c{*} \_d\_ {[}e{]}(f) 5\% \& \$g\$ \textbackslash{}h\{\}"
    assert as_latex(table).count(escaped) == 4
    assert as_csv(table).decode() == f"'{text},n\n'{text},-0.01\n"


def test_a_label_is_shown_where_it_or_one_before_it_changes():
    table = Table("", "abc", ["AXm", "AXm", "AYm", "BYm"], labels=3)
    lines = as_markdown(table).replace(" ", "").splitlines()
    assert lines[-4:] == ["|A|X|m|", "|||m|", "||Y|m|", "|B|Y|m|"]


def test_a_long_table_continues_with_its_labels():
    tex = as_latex(Table("T", "ab", [["A", n] for n in range(37)], labels=2, notes=["Note."]))
    first, second = tex.split("(continued)")
    assert "A & 0 " in first and " & 35 " in first and "Note." not in first
    assert "A & 36 " in second and "Note." in second


def test_a_variant_with_fewer_runs_is_compared_where_it_has_them(tmp_path):
    fewer = {"method": "icc", "fractions": [5], "selections": 1, "note": "Short of time."}
    rows, md, _ = Experiment(tmp_path, variants={"icc": fewer}).table("boutline")
    # On the first selections ICC has 45 and 47, and Boutline 30 and 32.
    gain = find(rows, Labelled="5%", Method="Boutline − icc")
    assert (gain["F1@10"], gain["Runs"]) == ("-15.0", "2")
    assert not [row for row in rows if row["Labelled"] == "100%" and "icc" in row["Method"]]
    assert "icc is run only at 5%." in md and "Short of time." in md


def test_a_variant_that_is_limited_to_other_datasets_is_named(tmp_path):
    elsewhere = {"method": "icc", "datasets": []}
    rows, md, _ = Experiment(tmp_path, variants={"icc": elsewhere}).table("boutline")
    assert not [row for row in rows if "icc" in row["Method"]] and "icc is not run on" in md


def test_scores_of_an_older_revision_are_marked_in_every_form(tmp_path, monkeypatch):
    Experiment(tmp_path).make("table-smc-nca-V")
    monkeypatch.setattr(supervised, "METHOD", replace(supervised.METHOD, revision=99))
    files = Experiment(tmp_path, retrain_outdated=False).make("table-smc-nca-V", fill=False)
    md, tex = (files[form].read_text(encoding="utf-8") for form in ("md", "tex"))
    assert "42.0 ± 1.6†" in md and "(−1.7, +23.7)†" in md and "53.0 ± 2.6 " in md
    assert "† marks scores of an older revision: supervised " in md and r"1.6\dag{}" in tex
    rows = list(csv.DictReader(files["csv"].read_text(encoding="utf-8-sig").splitlines()))
    assert [row["Acc outdated"] for row in rows[:3]] == ["†", "", "†"]
