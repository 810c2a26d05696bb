"""Reading pickles that hold plain data, without running anything that they name."""

import io
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from boutline.core.errors import InputError


class _NumberType:
    """Stands in for `numpy.dtype`, so that NumPy itself never sees a pickle's state."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biufU]\d{1,4}", code):
            raise pickle.UnpicklingError(f"it holds NumPy values of type {code}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _scalar(kind: _NumberType, data: bytes | str) -> Any:
    if not kind.dtype.itemsize:
        return ""
    return np.frombuffer(_bytes(data), kind.dtype, count=1).item()


def _bytes(data: bytes | str = b"", *_: object) -> bytes:
    """Protocols 0 to 2 spell bytes as Latin-1 text."""
    return data if isinstance(data, bytes) else data.encode("latin-1")


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "numpy", "dtype":
                return _NumberType
            case "numpy.core.multiarray" | "numpy._core.multiarray", "scalar":
                return _scalar
            case ("_codecs", "encode") | ("__builtin__", "bytes"):
                return _bytes
        raise pickle.UnpicklingError(f"it names {module}.{name}")


def loads_plain(data: bytes, file: Path | str | None = None) -> Any:
    """The lists, dicts, text and numbers in a pickle. NumPy scalars come back as Python's."""
    try:
        return _PlainUnpickler(io.BytesIO(data), encoding="latin-1").load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"this is not a pickle of plain data: {error}", file) from None
