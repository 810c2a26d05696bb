"""Choosing the device and the number format, and readying them."""

import ctypes
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from boutline.core.errors import InputError
from boutline.nn.gpu import advice, gpu_fault, survey


def choose_device(name: str = "auto") -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if fault := gpu_fault():
        raise InputError(f"{fault} {advice(*survey())} With `device` set to cpu, no GPU is used.")
    return torch.device("cuda")


def describe_device(device: torch.device, precision: str = "fp32") -> str:
    """Such as `the GPU (NVIDIA H100), in bf16`."""
    form = "fp32" if choose_dtype(precision, device) == torch.float32 else "bf16"
    if device.type == "cuda":
        return f"the GPU ({torch.cuda.get_device_name(device)}), in {form}"
    idle = shutil.which("nvidia-smi") and not torch.cuda.is_available()
    return f"the CPU, in {form}" + ". `boutline doctor` says why no GPU is used" * bool(idle)


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Within it, a GPU gives the same numbers for the same seed, and fp32 is not rounded to TF32.

    These are settings of the whole process, so the caller's are put back.
    """
    if device.type != "cuda":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    convolutions: Any = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    memory: Any = torch.utils.deterministic
    mode, tf32 = torch.get_deterministic_debug_mode(), convolutions.fp32_precision
    fills = memory.fill_uninitialized_memory
    torch.set_deterministic_debug_mode(mode or "warn")
    convolutions.fp32_precision, memory.fill_uninitialized_memory = "ieee", False
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        convolutions.fp32_precision, memory.fill_uninitialized_memory = tf32, fills


@contextmanager
def one_thread() -> Iterator[None]:
    """Within it, torch shares no operation among cores, so their number changes no result."""
    if (before := torch.get_num_threads()) == 1:  # Setting it empties the cache of kernels.
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def cpu_has_bf16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """bf16 if asked for, or if `auto` finds it in hardware. Emulated, it is slower than fp32."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = cpu_has_bf16()
    return torch.bfloat16 if native else torch.float32


def autocast_format(device: torch.device) -> torch.dtype | None:
    """The number format of matrix products on this device, if it is a reduced one."""
    kind = _autocast_kind(device)
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None


def without_autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(_autocast_kind(device), enabled=False)


def _autocast_kind(device: torch.device) -> str:
    return "cuda" if device.type == "cuda" else "cpu"


def keep_freed_memory() -> None:
    """Have glibc keep what one update frees for the next. Faulting it in anew costs a tenth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def release_freed_memory() -> None:
    """Have glibc hand back what parsing a large file has left in its heaps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
