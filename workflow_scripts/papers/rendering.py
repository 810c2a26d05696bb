"""One table as csv, Markdown and LaTeX. Every string is plain text, and stays so in all three."""

import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from boutline.core.files import write_bytes, write_text
from boutline.predictions.tables import csv_bytes
from workflow_scripts.engine.commit import commit
from workflow_scripts.engine.config import Config

NOT_RUN = "not run"
"""The entry of a cell that has no runs. A note under the table says why."""
OUTDATED = "†"
ROWS_TO_A_PAGE = 36


@dataclass(frozen=True)
class Value:
    mean: float
    spread: float | None = None
    """A standard deviation."""
    interval: tuple[float, float] | None = None
    signed: bool = False
    """Shows the sign of a difference."""
    outdated: bool = False
    """Whether it rests on a score of an older revision."""

    @classmethod
    def of(cls, values: Iterable[float], *, signed: bool = False) -> Value:
        """The mean and the sample standard deviation, which a single value lacks."""
        numbers = [float(value) for value in values]
        spread = statistics.stdev(numbers) if len(numbers) > 1 else None
        return cls(statistics.fmean(numbers), spread, signed=signed)

    @classmethod
    def with_interval(cls, differences: Iterable[float]) -> Value:
        """The mean and its 95% t interval, which a single value lacks."""
        numbers = [float(value) for value in differences]
        value = cls.of(numbers, signed=True)
        if value.spread is None:
            return value
        from scipy.special import stdtrit  # Many tables have no interval, and each is a job.

        reach = float(stdtrit(len(numbers) - 1, 0.975)) * value.spread / len(numbers) ** 0.5
        return replace(value, spread=None, interval=(value.mean - reach, value.mean + reach))

    def __str__(self) -> str:
        style = f"{'+' * self.signed}z.1f"
        text = f"{self.mean:{style}}"
        if self.spread is not None:
            text += f" ± {self.spread:.1f}"
        if self.interval:
            text += f" ({self.interval[0]:{style}}, {self.interval[1]:{style}})"
        return text.replace("-", "−") + OUTDATED * self.outdated


Entry = Value | str | float | None
"""None is a blank cell."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    labels: int = 1
    """The first columns, which name a row. All but the last are shown only where they change."""
    notes: Sequence[str] = ()
    """The protocol, what was ignored, what was not run and why."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """Further columns of the csv, which has no notes: the protocol, say."""


def footer(config: Config) -> list[str]:
    made = f"Experiment {config.experiment}, made at commit {commit()}."
    return [config.note, made] if config.note else [made]


def write_table(table: Table, config: Config, files: Sequence[Path]) -> None:
    """Write each file in the form of its suffix, signed with the experiment's note and commit."""
    for file in files:
        if file.suffix == ".csv":
            write_bytes(file, as_csv(table))
        else:
            render = {".md": as_markdown, ".tex": as_latex}[file.suffix]
            write_text(file, render(table, footer(config)))


def as_csv(table: Table) -> bytes:
    """Every label in full, and a column for each number that a cell shows."""
    header, columns = [], []
    for place, heading in enumerate(table.header):
        cells = [_parts(row[place]) for row in table.rows]
        for part in ("", "sd", "low", "high", "outdated"):
            if not part or any(part in cell for cell in cells):
                header.append(f"{heading} {part}".strip())
                columns.append([cell.get(part) for cell in cells])
    rows = [(*row, *table.constants.values()) for row in zip(*columns, strict=True)]
    return csv_bytes([*header, *table.constants], rows)


def _parts(entry: Entry) -> dict[str, Entry]:
    if not isinstance(entry, Value):
        return {"": entry}
    low, high = entry.interval or (None, None)
    parts = {"": entry.mean, "sd": entry.spread, "low": low, "high": high}
    numbers = {key: round(x, 3) + 0.0 for key, x in parts.items() if x is not None}
    return {**numbers, **({"outdated": OUTDATED} if entry.outdated else {})}


def as_markdown(table: Table, closing: Sequence[str] = ()) -> str:
    """Its columns line up, so it reads well in a terminal too."""
    rows = [[markdown(cell) for cell in row] for row in (table.header, *_shown(table))]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if place < table.labels else ">" for place in range(len(widths))]
    rules = [
        "-" * (w - 1) + ("-" if side == "<" else ":") for w, side in zip(widths, sides, strict=True)
    ]
    rows.insert(1, rules)
    lines = [
        " | ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        )
        for row in rows
    ]
    parts = [
        f"## {markdown(table.title)}",
        "\n".join(f"| {line} |" for line in lines),
        bullets([*table.notes, *closing]),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def bullets(notes: Iterable[str]) -> str:
    """A Markdown list, none of whose items starts a list of its numbers."""
    starts_a_list = re.compile(r"^(\d+(?=[.)] )|(?=[-+]))")
    return "\n".join("- " + starts_a_list.sub(r"\1\\", markdown(note)) for note in notes)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_latex(table: Table, closing: Sequence[str] = ()) -> str:
    """For `\\input`: a float per page of rows, shrunk to the width of the text if need be."""
    lines = [r"% \usepackage[T1]{fontenc} \usepackage{booktabs,graphicx}"]
    title = latex(re.sub(r"^Table \w+\. ", "", table.title))  # LaTeX numbers its tables
    notes = latex(" ".join([*table.notes, *closing]))
    for start in range(0, len(table.rows) or 1, ROWS_TO_A_PAGE):
        end = start + ROWS_TO_A_PAGE
        lines += [r"\begin{table*}", r"\centering\footnotesize"]
        if start:
            lines.append(rf"\addtocounter{{table}}{{-1}}\caption[]{{{title} (continued)}}")
        else:
            lines.append(rf"\caption{{{title}}}")
        lines.append(r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")
        lines += [*_tabular(replace(table, rows=table.rows[start:end])), "}"]
        if end >= len(table.rows):
            lines.append(rf"\par\smallskip{{\raggedright {notes}\par}}")
        lines.append(r"\end{table*}")
    return "\n".join(lines) + "\n"


def _tabular(table: Table) -> Iterator[str]:
    def line(row: Sequence[str]) -> str:
        return " & ".join(map(latex, row)) + r" \\"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    yield from (rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.header), r"\midrule")
    for number, row in enumerate(_shown(table)):
        if number and (changed := [i for i in range(table.labels - 1) if row[i]]):
            yield r"\addlinespace" if changed[0] else r"\midrule"
        yield line(row)
    yield from (r"\bottomrule", r"\end{tabular}%")


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would join a preceding \\
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"`": r"\textasciigrave{}", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "–": "--"}
    | {OUTDATED: r"\dag{}"}
)


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-\0", " ".join(text.split())).translate(_LATEX).replace("\0", "{}")


def _shown(table: Table) -> Iterator[list[str]]:
    """The rows as text, without the labels that repeat those above."""
    rows = [["" if entry is None else str(entry) for entry in row] for row in table.rows]
    for above, row in pairwise([[], *rows]):
        repeats = sum(row[: i + 1] == above[: i + 1] for i in range(table.labels - 1))
        yield [""] * repeats + row[repeats:]
