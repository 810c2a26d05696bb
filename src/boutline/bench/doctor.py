"""`boutline doctor`: what this machine has, and whether it can train."""

import platform
import time
from collections.abc import Iterator

import torch

from boutline.core.errors import InputError
from boutline.data.benchmarks.simulated import class_names, simulate
from boutline.data.labels import Track
from boutline.data.recipe import Recipe
from boutline.nn.devices import choose_device, describe_device
from boutline.nn.gpu import advice, gpu_fault, survey
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.fitting import run_method
from boutline.segmentation.methods.smc_nca import SMC, SmcSettings

WIDTH, CLASSES = 32, 4


def examination(device: str = "auto") -> Iterator[str]:
    """A line for each finding. A GPU that is there or asked for, and cannot train, is an error."""
    card, build = survey()
    yield f"Machine:  {platform.node()}, {platform.platform()}, Python {platform.python_version()}"
    yield f"torch:    {torch.__version__}, the build {build}, {torch.get_num_threads()} threads"
    if card:
        capability = card.capability or "unknown"
        yield f"GPU:      {card.name}, compute capability {capability}, driver {card.driver}"
    else:
        yield "GPU:      no NVIDIA driver answers"
    wants_gpu = device == "cuda" or (device == "auto" and card)
    if wants_gpu and (fault := gpu_fault()):
        raise InputError(f"{fault} {advice(card, build)}")

    where, start = describe_device(choose_device(device), "auto"), time.monotonic()
    try:
        loss = _train_briefly(device)
    except RuntimeError as error:
        remedy = advice(card, build) if wants_gpu else "Install torch anew."
        raise InputError(f"training failed on {where}: {error}. {remedy}") from error
    seconds = time.monotonic() - start
    yield f"Training: on {where}. Two updates took {seconds:.1f} s, to a loss of {loss:.2f}."
    yield "This machine can train."


def _train_briefly(device: str) -> float:
    """SMC's pre-training has the most kinds of operations."""
    settings = SmcSettings().changed({"device": device, "width": WIDTH, "pretrain.epochs": 2})
    recordings, track = simulate([200, 300], WIDTH, CLASSES), Track(class_names(CLASSES))
    corpus, context = Corpus.of(recordings, track, Recipe(width=WIDTH), settings), Context()
    run_method(SMC, corpus, {}, settings, context)
    return float(context.history[-1]["loss"])
