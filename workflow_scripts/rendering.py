"""One table as csv, Markdown and LaTeX. Every string is plain text, and stays so in all three."""

import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from scipy.special import stdtrit

from boutline.files import write_bytes, write_text
from boutline.outputs.tables import csv_bytes
from workflow_scripts.config import Config
from workflow_scripts.provenance import stamp

NOT_RUN = "not run"
"""The entry of a cell that has no runs. A note under the table says why."""

ROWS_TO_A_PAGE = 36


@dataclass(frozen=True)
class Value:
    mean: float
    spread: float | None = None
    """A standard deviation."""
    interval: tuple[float, float] | None = None
    signed: bool = False
    """Shows the sign of a difference."""
    digits: int = 1

    @classmethod
    def of(cls, values: Iterable[float], *, signed: bool = False, digits: int = 1) -> "Value":
        """The mean and the sample standard deviation, which a single value lacks."""
        own = [float(value) for value in values]
        spread = statistics.stdev(own) if len(own) > 1 else None
        return cls(statistics.fmean(own), spread, signed=signed, digits=digits)

    @classmethod
    def with_interval(cls, differences: Iterable[float]) -> "Value":
        """The mean and its 95% t interval, which a single value lacks."""
        own = [float(value) for value in differences]
        value = cls.of(own, signed=True)
        if value.spread is None:
            return value
        reach = float(stdtrit(len(own) - 1, 0.975)) * value.spread / len(own) ** 0.5
        return replace(value, spread=None, interval=(value.mean - reach, value.mean + reach))

    def __str__(self) -> str:
        style = f"{'+' * self.signed}z.{self.digits}f"
        text = f"{self.mean:{style}}"
        if self.spread is not None:
            text += f" ± {self.spread:.{self.digits}f}"
        if self.interval:
            text += f" ({self.interval[0]:{style}}, {self.interval[1]:{style}})"
        return text.replace("-", "−")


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


def write_table(table: Table, config: Config, files: Sequence[Path]) -> None:
    """Write each file in the form of its suffix, stamped with the experiment's note and commit."""
    for file in files:
        if file.suffix == ".csv":
            write_bytes(file, as_csv(table))
        else:
            render = {".md": as_markdown, ".tex": as_latex}[file.suffix]
            write_text(file, render(table, stamp(config)))


def as_csv(table: Table) -> bytes:
    """Every label in full, and a column for each number that a cell shows."""
    header, columns = [], []
    for place, heading in enumerate(table.header):
        cells = [_parts(row[place]) for row in table.rows]
        for part in ("", "sd", "low", "high"):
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
    return {key: round(x, entry.digits + 2) + 0.0 for key, x in parts.items() if x is not None}


def as_markdown(table: Table, footer: Sequence[str] = ()) -> str:
    """Its columns line up, so it reads well in a terminal too."""
    rows = [[markdown(cell) for cell in row] for row in (table.header, *_shown(table))]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if place < table.labels else ">" for place in range(len(widths))]
    rows.insert(
        1,
        [
            "-" * (width - 1) + {"<": "-", ">": ":"}[side]
            for width, side in zip(widths, sides, strict=True)
        ],
    )
    lines = [
        " | ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        )
        for row in rows
    ]
    parts = [
        f"## {markdown(table.title)}",
        "\n".join(f"| {line} |" for line in lines),
        bullets([*table.notes, *footer]),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def bullets(notes: Iterable[str]) -> str:
    """A Markdown list, none of whose items starts a list of its own."""
    starts_a_list = re.compile(r"^(\d+(?=[.)] )|(?=[-+]))")
    return "\n".join("- " + starts_a_list.sub(r"\1\\", markdown(note)) for note in notes)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_latex(table: Table, footer: Sequence[str] = ()) -> str:
    """For `\\input`: a float per page of rows, shrunk to the width of the text if need be."""
    lines = [r"% \usepackage[T1]{fontenc} \usepackage{booktabs,graphicx}"]
    title = latex(re.sub(r"^Table \w+\. ", "", table.title))  # LaTeX numbers its tables
    notes = latex(" ".join([*table.notes, *footer]))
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
)


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-\0", " ".join(text.split())).translate(_LATEX).replace("\0", "{}")


def _shown(table: Table) -> Iterator[list[str]]:
    """The rows as text, without the labels that repeat those above."""
    rows = [["" if entry is None else str(entry) for entry in row] for row in table.rows]
    for above, row in pairwise([[], *rows]):
        repeats = sum(row[: i + 1] == above[: i + 1] for i in range(table.labels - 1))
        yield [""] * repeats + row[repeats:]
