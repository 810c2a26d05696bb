"""Opening HDF5 files, which DeepLabCut and SLEAP both write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from boutline.core.errors import InputError
from boutline.data.formats.table import optional, signature, text


def is_hdf5(path: Path) -> bool:
    return signature(path).startswith(b"\x89HDF")


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    h5py = optional("h5py", path)
    with reading(path), h5py.File(path, "r", locking=False) as file:
        yield file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Content that is not laid out as expected gives an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"damaged, or not a pose file ({error})", path) from error


def names_in(array: Any) -> list[str]:
    return [text(name.decode() if isinstance(name, bytes) else str(name)) for name in array[()]]
