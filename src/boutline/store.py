"""The model folder: `model.json` and `weights.safetensors`. Loading one runs no pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from boutline.data.recording import Array
from boutline.errors import InputError
from boutline.files import atomic_folder, read_json, write_json

FORMAT = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a model would destroy anything but an earlier model."""
    if folder.is_file():
        raise InputError("this is a file, and a model is a folder", folder)
    others = sorted({p.name for p in folder.glob("*")} - {CARD, WEIGHTS, ".DS_Store"})
    if others:
        raise InputError(f"the folder already holds '{others[0]}'. Choose a new one.", folder)
    if (folder / CARD).exists() or (folder / WEIGHTS).exists():
        read_card(folder)


def save_model(
    folder: Path, kind: str, card: Mapping[str, Any], weights: Mapping[str, Array]
) -> None:
    check_destination(folder)
    with atomic_folder(folder) as draft:
        (draft / WEIGHTS).write_bytes(save({k: v.copy(order="C") for k, v in weights.items()}))
        write_json(draft / CARD, {"format": FORMAT, "kind": kind, **card})


def read_card(folder: Path) -> dict[str, Any]:
    if not (folder / CARD).is_file():
        raise InputError(f"this is not a Boutline model folder: it has no {CARD}", folder)
    card = read_json(folder / CARD)
    if not isinstance(card, dict) or not isinstance(card.get("format"), int) or "kind" not in card:
        raise InputError("this does not describe a Boutline model", folder / CARD)
    if card["format"] > FORMAT:
        raise InputError(f"format {card['format']} needs a newer Boutline", folder / CARD)
    return card


def load_model(folder: Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The card and the weights that `save_model` was given."""
    card = read_card(folder)
    if card["kind"] != kind:
        raise InputError(f"this is a {card['kind']} model, and a {kind} model is needed", folder)
    try:
        weights = load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise InputError(f"missing or damaged weights ({error})", folder / WEIGHTS) from error
    return {k: v for k, v in card.items() if k not in ("format", "kind")}, weights
