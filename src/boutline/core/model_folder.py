"""The model folder: `model.json` and `weights.safetensors`. Loading one runs no pickle."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError
from safetensors.numpy import load, save

from boutline.core.arguments import as_path
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import atomic_folder, read_json, real_path, write_json
from boutline.core.track_folders import TRACKS, track_folders

FORMAT = 2
"""From format 2 on, `model.json` holds the checksum of the weights."""
CARD, WEIGHTS = "model.json", "weights.safetensors"


class Stored(NamedTuple):
    """What `save_model` was given, and the format that it wrote."""

    card: dict[str, Any]
    weights: dict[str, Array]
    format: int


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a model would destroy anything but an earlier model."""
    if real_path(folder).is_file():
        raise InputError("this is a file, and a model is a folder", folder)
    tracks = track_folders(folder)
    for part in tracks.values():
        check_destination(part)
    ours = {CARD, WEIGHTS, TRACKS, ".DS_Store", *tracks}
    others = sorted({path.name for path in folder.glob("*")} - ours)
    if others:
        raise InputError(f"the folder already holds '{others[0]}'. Choose a new one.", folder)
    if (folder / CARD).exists() or (folder / WEIGHTS).exists():
        read_card(folder)


def save_model(
    folder: Path | str, kind: str, card: Mapping[str, Any], weights: Mapping[str, Array]
) -> None:
    folder = as_path("folder", folder)
    check_destination(folder)
    content = save({name: array.copy(order="C") for name, array in weights.items()})
    heading = {"format": FORMAT, "kind": kind, "checksum": sha256(content).hexdigest()}
    with atomic_folder(folder) as draft:
        (draft / WEIGHTS).write_bytes(content)
        write_json(draft / CARD, heading | dict(card))


def read_card(folder: Path) -> dict[str, Any]:
    if tracks := track_folders(folder):
        raise InputError(
            f"this holds a model for each track. Name the folder of one: {', '.join(tracks)}",
            folder,
        )
    if not (folder / CARD).is_file():
        raise InputError(f"this is not a Boutline model folder: it has no {CARD}", folder)
    card = read_json(folder / CARD)
    if not isinstance(card, dict) or not isinstance(card.get("format"), int) or "kind" not in card:
        raise InputError("this does not describe a Boutline model", folder / CARD)
    if card["format"] > FORMAT:
        raise InputError(f"format {card['format']} needs a newer Boutline", folder / CARD)
    return card


def load_model(folder: Path, kind: str) -> Stored:
    card = read_card(folder)
    version, found, checksum = card.pop("format"), card.pop("kind"), card.pop("checksum", None)
    if found != kind:
        raise InputError(f"this is a {found} model, and a {kind} model is needed", folder)
    try:
        content = (folder / WEIGHTS).read_bytes()
        if version > 1 and sha256(content).hexdigest() != checksum:
            cause = (
                f"these weights are damaged, or are another model's: {CARD} has another checksum"
            )
            raise InputError(
                f"{cause}. Restore the model's folder, or train again.", folder / WEIGHTS
            )
        return Stored(card, load(content), version)
    except (OSError, SafetensorError) as error:
        raise InputError(f"missing or damaged weights ({error})", folder / WEIGHTS) from error
