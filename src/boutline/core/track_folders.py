"""A model or predictions for several tracks: a folder for each, and a file that lists them."""

from collections.abc import Iterable
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import read_json, write_json

TRACKS = "tracks.json"


def track_folders(folder: Path) -> dict[str, Path]:
    """Each track's folder. There are none if `folder` is itself of a single track."""
    if not (folder / TRACKS).is_file():
        return {}
    names = read_json(folder / TRACKS)
    if not (isinstance(names, list) and all(map(_is_folder_name, names))):
        raise InputError("this is not Boutline's list of tracks", folder / TRACKS)
    return {name: folder / name for name in names}


def list_tracks(folder: Path, names: Iterable[str]) -> None:
    write_json(folder / TRACKS, list(names))


def _is_folder_name(name: object) -> bool:
    return isinstance(name, str) and name not in ("", "..") and Path(name).name == name
