"""Tables as people save them: any separator, gzipped or in a workbook, under title rows."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.parallel import in_parallel

HEAD = 300
"""Rows in which a header is looked for."""
BLOCK = 1 << 21
"""Cells of a binary table that are handled at a time."""
CHUNK = 1 << 23
"""Characters of a text table that are parsed at a time."""
NUMBER = re.compile(r"[-+]?(?:\d++(?:[.,]\d*+)?|[.,]\d+)(?:[eE][-+]?\d+)?")
GZIP = b"\x1f\x8b"
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None")


def optional(package: str, path: Path, extra: str = "pose") -> Any:
    """A package of one of Boutline's extras, which reading `path` needs."""
    try:
        return import_module(package)
    except ImportError:
        cause = f"this needs {package}: in Boutline's folder, run pip install '.[{extra}]'"
        raise InputError(cause, path) from None


def signature(path: Path) -> bytes:
    """The first bytes of a file."""
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A file of UTF-8 text, which may be gzipped."""
    opener: Any = gzip.open if signature(path).startswith(GZIP) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.", path) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the file is damaged ({error})", path) from None


@lru_cache(4096)
def text(cell: str) -> str:
    """A cell as it was meant: no padding, and no apostrophe that keeps a formula from running."""
    return re.sub(r"^'(?=[=+\-@])", "", unicodedata.normalize("NFC", cell).strip())


@lru_cache(4096)
def key(cell: str) -> str:
    """A column's name in plain words: `Start (s)` and `start_s` both give `start s`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def has_words(name: str, words: str) -> bool:
    """Whether `words` stand whole in `name`: `m1_Ann.csv` has `ann`, and `anna` has not."""
    return bool(key(words)) and f" {key(words)} " in f" {key(name)} "


def spelling(name: str) -> str:
    """What two ways of typing one name share: `Rear up.` and `rear  up` are alike."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


class Table:
    """A text table, or one sheet of a workbook. `head` holds its first rows, one per line."""

    def __init__(self, path: Path, sheet: str | None = None) -> None:
        self.path, self._sheet = path, sheet
        with self._open() as stream:
            lines = list(islice(stream, HEAD))
            if any("\0" in line for line in lines):
                raise InputError("this is not UTF-8 text. Save it as UTF-8.", path)
            self.separator = "," if sheet else _separator(lines[:60])
            rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            self.head = [[cell.strip() for cell in row] for row in rows]

    def find(self, is_header: Callable[[list[str]], bool]) -> int | None:
        """The first line whose cells, as `key`s, pass the test."""
        return next((line for line, row in self._worded if is_header(list(map(key, row)))), None)

    @cached_property
    def _worded(self) -> list[tuple[int, list[str]]]:
        """The first rows that are not all numbers, each with its line."""
        rows = enumerate(self.head, 1)
        return [
            (line, row) for line, row in rows if not all(map(NUMBER.fullmatch, filter(None, row)))
        ]

    def blocks(self, after: int, dtype: type[str] | None = None) -> Iterator[pd.DataFrame]:
        """The rows below line `after` that are not empty, indexed by line, in blocks."""
        width = max(map(len, self.head[max(0, after - 1) :]), default=0) or 1
        header = self.head[after - 1] if after else []
        named = max((i + 1 for i, cell in enumerate(header) if cell), default=width)
        with self._open() as stream:
            deque(islice(csv.reader(stream, delimiter=self.separator), after), maxlen=0)
            parse, done = partial(self._parsed, width=width, dtype=dtype), after
            for block in in_parallel(parse, _chunks(stream)):
                if isinstance(block, Exception):
                    raise _further_down(block, done - 1)
                block.index, done = block.index + done, done + len(block)
                cells = block.notna().to_numpy()
                filled, beyond = cells.any(axis=1), cells[:, named:].any(axis=1)
                if beyond.any():
                    line = block.index[beyond.argmax()]
                    raise InputError("this row has more cells than the header", self.path, line)
                if filled.any():
                    yield block if filled.all() else block[filled]

    def _parsed(self, chunk: str, width: int, dtype: type[str] | None) -> pd.DataFrame | Exception:
        """Its rows, counted from 1. pandas would cut a long first row, so ours goes first."""
        try:
            return pd.read_csv(
                io.BytesIO(f"{self.separator.join('0' * width)}\n{chunk}".encode()),
                sep=self.separator,
                header=None,
                names=range(width),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype=dtype,
                keep_default_na=False,
                na_values=[""] if dtype else MISSING,
                low_memory=False,
            )[1:]
        except pd.errors.ParserError as error:
            return error

    def rows(self, header: int) -> Rows:
        """Everything below line `header` as text, in columns named by that line."""
        names = list(map(key, self.head[header - 1])) if header else []
        blocks = [block.fillna("") for block in self.blocks(header, str)]
        cells = pd.concat(blocks) if blocks else pd.DataFrame(columns=range(len(names)), dtype=str)
        cells = cells.apply(lambda column: column.str.strip()) if blocks else cells
        cells = cells[(cells != "").any(axis=1)]
        return Rows(self, names, cells)

    def numbers(self, column: pd.Series, *, required: bool = False, finite: bool = True) -> Array:
        """A column of a block as float64. Empty cells give NaN, unless values are `required`."""
        if column.dtype.kind not in "fiub":
            column = self._parse(column.fillna("").astype(str).str.strip())
        values = column.to_numpy(np.float64)
        bad = ~np.isfinite(values) if required else np.isinf(values) & finite
        if bad.any():
            cause = f"column {int(column.name) + 1} is empty, or not a finite number"
            raise InputError(cause, self.path, column.index[bad.argmax()])
        return values

    def frames(self, column: pd.Series) -> Array:
        """A column of frame numbers."""
        values = self.numbers(column, required=True)
        bad = (values != values.round()) | (values < 0)
        if column.dtype.kind not in "fiub":  # 1.000 and 1,000 may mean a thousand
            bad |= column.astype(str).str.fullmatch(r"[1-9]\d{0,2}[.,]000").to_numpy(bool)
        self.refuse(column, bad, "is not a frame number. Write whole numbers, with digits alone")
        return values

    def refuse(self, column: pd.Series, bad: Array, cause: str) -> None:
        """Stop at the first `bad` cell of a column, if there is one."""
        if bad.any():
            cell, line = str(column.iloc[bad.argmax()])[:40], column.index[bad.argmax()]
            raise InputError(f"'{cell}' in column {int(column.name) + 1} {cause}", self.path, line)

    def _parse(self, cells: pd.Series) -> pd.Series:
        commas = cells.str.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?").to_numpy(bool)
        if commas.any():
            plain = cells[~commas]
            grouped = cells[commas].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all()
            if plain.str.contains(r"\d\.\d").any() or (
                grouped and self.separator != ";" and plain.str.fullmatch(r"-?\d+").any()
            ):
                cause = "may have a decimal or a thousands comma. Write numbers as in 1234.5"
                self.refuse(cells, commas, cause)
        spelled = cells.str.replace(",", ".").str.replace("−", "-")
        spelled = spelled.str.lower().replace({"true": "1", "false": "0"})
        values = pd.to_numeric(spelled, errors="coerce")
        self.refuse(cells, (values.isna() & ~cells.isin(MISSING)).to_numpy(), "is not a number")
        return values

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        try:
            sheet = self._sheet
            with (
                open_text(self.path) if sheet is None else io.StringIO(sheet, newline="") as stream
            ):
                yield stream
        except (csv.Error, pd.errors.ParserError) as error:
            cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
            raise InputError(f"the table is damaged ({cause})", self.path) from None


class Rows:
    """The text of a table, in columns that are asked for by any of their usual names."""

    def __init__(self, table: Table, names: list[str], cells: pd.DataFrame) -> None:
        self.table, self.names, self.cells = table, names, cells
        self.lines: list[int] = cells.index.tolist()

    def column(self, names: Collection[str]) -> pd.Series | None:
        """The column with the first of `names` that the table has."""
        name = next((name for name in names if name in self.names), None)
        if name is None:
            return None
        columns = [self.cells[i] for i, other in enumerate(self.names) if other == name]
        if any(not column.equals(columns[0]) for column in columns):
            raise InputError(f"several columns are named '{name}'", self.table.path)
        return columns[0]

    def texts(self, *names: str) -> list[str]:
        """A column's cells, all empty if there is no such column."""
        column = self.column(names)
        if column is None:
            return [""] * len(self.lines)
        clean = {cell: text(cell) for cell in column.unique()}
        return [clean[cell] for cell in column.tolist()]

    def seconds(self, column: pd.Series, *, required: bool = True) -> Array:
        """A column of times, as numbers or as [h:]m:s."""
        clock = column.str.extract(r"^(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)$")
        timed = clock[2].notna()
        values = self.table.numbers(column.mask(timed, clock[2]), required=required)
        return values + clock[[0, 1]].astype(float).fillna(0).to_numpy() @ [3600, 60]

    def groups(self, titles: list[str]) -> Iterator[tuple[str, Rows]]:
        """The rows that share each of `titles`, one title per row."""
        for title, cells in self.cells.groupby(np.array(titles, object), sort=False):
            yield title, Rows(self.table, self.names, cells)


def open_tables(path: Path) -> list[Table]:
    """A text file's table, or a workbook's sheets."""
    start = signature(path)
    if start.startswith(b"\xd0\xcf\x11\xe0") or b"opendocument" in start[:80]:
        raise InputError("save this spreadsheet as .xlsx or .csv", path)
    if not start.startswith(b"PK\x03\x04"):
        return [Table(path)]
    openpyxl, sheets = optional("openpyxl", path), []
    try:
        with path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                csv.writer(buffer := io.StringIO()).writerows(sheet.iter_rows(values_only=True))
                sheets.append(buffer.getvalue())
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(f"this is not a whole .xlsx workbook ({error})", path) from None
    return [Table(path, sheet) for sheet in sheets if sheet.strip()] or [Table(path, "")]


def _chunks(stream: IO[str]) -> Iterator[str]:
    """Whole rows. A line break between quotes ends none."""
    while chunk := stream.read(CHUNK) + stream.readline():
        lines, quotes = [chunk], '"' in chunk and chunk.count('"')
        while quotes % 2 and (line := stream.readline()):
            lines.append(line)
            quotes += line.count('"')
        yield "".join(lines)


def _further_down(error: Exception, lines: int) -> Exception:
    """pandas counts lines from the start of a chunk."""
    place = re.compile(r"(?<=line )\d+|(?<=row )\d+")
    return type(error)(place.sub(lambda found: str(int(found[0]) + lines), str(error)))


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into equally many cells. Spaces only part numbers."""

    def evidence(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best, last = max("\t;,|", key=evidence), "".join(lines[-1:]).split()
    return " " if not evidence(best) and sum(map(is_number, last)) > 1 else best
