"""A table of features: a row per frame and a column per feature."""

from collections.abc import Collection, Sequence

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.data.formats.plain import FRAME, TIME, check_consecutive, header_above_numbers
from boutline.data.formats.table import Table, has_words, is_number, key, text

LABEL_WORDS = {"probability", "prediction", "predicted", "label", "labels", "target"}
FEWEST_ROWS = 20
"""In a shorter table, a feature may well look like a counter by chance."""


def suspect_columns(
    values: Array, names: Sequence[str], behaviours: Collection[str], holds_labels: bool
) -> dict[str, str]:
    """The columns that would give the labels away, each with the reason.

    A table `holds_labels` if it is an annotation too, as SimBA's are.
    """
    found = {}
    for name, column in zip(names, values.T, strict=True):
        flags = np.isin(column, (-1, 0, 1)).all()
        named = any(has_words(name, behaviour) for behaviour in behaviours)
        rises = np.diff(column.astype(float))
        if len(column) >= FEWEST_ROWS and rises.min() > 0.4 * rises.max() > 0:
            found[name] = "counts frames or time"
        elif named and (flags or LABEL_WORDS & set(key(name).split())):
            found[name] = "is named after a behaviour"
        elif flags and holds_labels:
            found[name] = "holds only 0 and 1, beside the labels"
    return found


def stated_rate(table: Table) -> float | None:
    """The rows per second by the table's time column, unless that has none or counts frames."""
    header = header_above_numbers(table)
    keys = list(map(key, table.head[header - 1])) if header else []
    clock = next((i for i, name in enumerate(keys) if name in TIME), None)
    cells = [] if clock is None else [row[clock] for row in table.head[header:] if row[clock:]]
    times = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
    pace = (times[-1] - times[0]) / (len(times) - 1) if len(times) >= FEWEST_ROWS else 0
    return 1 / pace if 0 < pace < 1 else None


def read_feature_table(
    table: Table, wanted: Sequence[str] = (), without: Collection[str] = ()
) -> tuple[Array, tuple[str, ...]]:
    """(frames, dim) values, and the names of their columns if the table has a header.

    Unless `wanted` names the columns, all are read but frame, time and those named in `without`.
    """
    header = header_above_numbers(table)
    if header is None:
        cause = "this is no pose file, .npy array, video or table of numbers"
        raise InputError(cause if any(map(any, table.head)) else "the file is empty", table.path)
    names = list(map(text, table.head[header - 1])) if header else []
    keys = list(map(key, names))
    counters = [i for i, name in enumerate(keys) if name in FRAME or (i == 0 and not name)]
    if not header:
        used = sorted({i for row in table.head for i, cell in enumerate(row) if cell})
    elif wanted:
        if lacking := [name for name in wanted if key(name) not in keys]:
            raise InputError(f"it lacks the columns {', '.join(lacking[:20])}", table.path, header)
        used = [names.index(n) if n in names else keys.index(key(n)) for n in wanted]
    else:
        unused = {*FRAME, *TIME, *map(key, without)}
        used = [i for i, name in enumerate(names) if name and keys[i] not in unused]
    if repeated := [names[i] for i in used if header and names.count(names[i]) > 1]:
        raise InputError(f"several columns are named '{repeated[0]}'", table.path, header)
    check_limit("features", len(used), table.path)

    pieces, following = [], None
    for block in table.blocks(header) if used else ():
        if counters and block[counters[0]].notna().any():
            following = check_consecutive(table, block[counters[0]], following)
        values = np.stack([table.numbers(block[i], required=True) for i in used], axis=1)
        table.refuse(block[used[0]], (np.abs(values) > 1e38).any(axis=1), "starts too large a row")
        pieces.append(values.astype(np.float32))
    if not pieces:
        raise InputError("the table holds no features", table.path)
    return np.concatenate(pieces), tuple(names[i] for i in used if header)
