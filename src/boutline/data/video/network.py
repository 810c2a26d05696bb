"""The frozen image network that turns pictures into features."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, ImageProcessingMixin
from transformers.utils import logging

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.video_recipe import VideoRecipe
from boutline.nn.devices import choose_device, choose_dtype, repeatable

BATCH = {"cpu": 16, "cuda": 64}
"""Pictures at a time. On a CPU, more would push the activations out of its cache."""


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' progress bar, and its report that the classifier is left unused."""
    verbosity, bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bar:
            logging.enable_progress_bar()


def load_network(name: str) -> tuple[nn.Module, list[float], list[float]]:
    """The network, and the mean and deviation of the colours that it expects."""
    try:
        with quietly():
            model, report = AutoModel.from_pretrained(
                name,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
            )
            colours, _ = ImageProcessingMixin.get_image_processor_dict(name)
    except Exception as error:  # the hub, safetensors and transformers each have their own kinds
        advice = "Give a hub name or a folder, with safetensors weights and no code of its own."
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the image model '{name}'. {advice} ({cause})") from error
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"the weights of the image model '{name}' lack '{missing[0]}'")
    model = getattr(model, "vision_model", model)
    if not colours.get("do_normalize", True):
        return model, [0.0], [1.0]
    return model, colours.get("image_mean", [0.5]), colours.get("image_std", [0.5])


def _streamline(model: nn.Module) -> None:
    """Fold a ResNet's batch norms into its convolutions, and let its ReLUs work in place."""
    for layer in list(model.modules()):
        convolution, norm = (getattr(layer, n, None) for n in ("convolution", "normalization"))
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            layer.convolution = nn.utils.fuse_conv_bn_eval(convolution, norm)
            layer.normalization = nn.Identity()
        if isinstance(layer, nn.ReLU):
            layer.inplace = True


class ImageNetwork:
    def __init__(self, recipe: VideoRecipe) -> None:
        self.device = choose_device()
        self.dtype = choose_dtype(recipe.precision, self.device)
        model, mean, deviation = load_network(recipe.model)
        if model.config.model_type == "resnet":  # type: ignore[union-attr]
            _streamline(model)
        self.model = model.to(self.device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.mean = 255 * torch.tensor(mean, device=self.device)
        self.deviation = 255 * torch.tensor(deviation, device=self.device)
        try:
            self.width = self._describe(np.zeros((1, recipe.size, recipe.size, 3), "u1")).shape[1]
        except (TypeError, ValueError, RuntimeError) as error:
            cause = f"'{recipe.model}' does not take pictures of {recipe.size} pixels ({error})"
            raise InputError(cause) from error

    @torch.inference_mode()
    def _describe(self, batch: Array) -> Array:
        """(batch, size, size, 3) bytes to (batch, width): the last layer's mean over places."""
        pixels = (torch.from_numpy(batch).to(self.device) - self.mean) / self.deviation
        with repeatable(self.device):
            hidden = self.model(pixel_values=pixels.to(self.dtype).permute(0, 3, 1, 2))
        hidden = hidden.last_hidden_state.float()
        return hidden.mean((2, 3) if hidden.ndim == 4 else 1).cpu().numpy()

    def describe(self, pictures: Iterator[Array]) -> Iterator[Array]:
        """A (width,) row for each picture. The next batch is decoded while this one is computed."""

        def take() -> Array:
            return np.array(list(islice(pictures, BATCH[self.device.type])))

        with ThreadPoolExecutor(1) as decoder:
            coming = decoder.submit(take)
            while len(batch := coming.result()):
                coming = decoder.submit(take)
                yield from self._describe(batch)
