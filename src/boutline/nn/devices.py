"""Choosing the device and the number format, and readying them."""

import ctypes
import os
import platform

import torch

from boutline.core.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError("the device is set to cuda, but CUDA does not work here")
    # The same seed gives the same weights on a GPU only with these.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")


def working_gpu(otherwise: str) -> str:
    """The name of the GPU, once it has computed something. The error advises `otherwise` too."""
    try:
        device = choose_device("cuda")
        torch.ones(2, device=device).sum().item()
    except (InputError, RuntimeError) as error:
        cause = f" ({error})" if isinstance(error, RuntimeError) else ""
        raise InputError(
            f"CUDA does not work with torch {torch.__version__}{cause}. "
            f"Install a CUDA build, or {otherwise}."
        ) from error
    return torch.cuda.get_device_name(device)


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """bf16 if asked for, or if `auto` finds it in hardware. Emulated, it is slower than fp32."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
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
