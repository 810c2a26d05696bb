"""The image model behind video features: what identifies it, and fetching it ahead of them."""

from pathlib import Path
from typing import Any

from boutline.data.video import model_identity
from boutline.data.video_recipe import VideoRecipe
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.keys import digest
from workflow_scripts.engine.runs import Run


def identity(recipe: VideoRecipe) -> dict[str, Any]:
    """The recipe for a key, with a local model's content in place of its path."""
    return recipe.model_dump() | {"model": model_identity(recipe)}


def downloads(config: Config, recipe: VideoRecipe) -> tuple[Run, ...]:
    """The run that puts a hub model into the hub's cache, for nodes that have no network."""
    if Path(recipe.model).is_dir():
        return ()
    folder = config.store / "downloads" / f"image-model-{digest(recipe.model)}"
    return (Run(folder, "download", "image-model", f"{__name__}:fetch", {"model": recipe.model}),)


def fetch(run: Run) -> None:
    from boutline.data.video.network import load_network

    load_network(run.spec["model"])
    run.folder.mkdir(parents=True, exist_ok=True)
