"""Whether torch can use this machine's GPU, and what to install if it cannot."""

import shutil
import subprocess
from functools import cache
from typing import NamedTuple

import torch


class Card(NamedTuple):
    name: str
    driver: str
    capability: float | None = None
    """Its compute capability. Drivers before 510 do not tell it."""


class Build(NamedTuple):
    name: str
    least_driver: int
    oldest_card: float
    newest_card: float

    def has_kernels_for(self, card: Card) -> bool:
        return not card.capability or self.oldest_card <= card.capability <= self.newest_card


BUILDS = (
    Build("cu132", 580, 7.5, 12.1),
    Build("cu130", 580, 7.5, 12.1),
    Build("cu126", 525, 5.0, 9.0),
)
"""The builds of torch, the preferred one first. The latest releases may lack the older ones."""


@cache
def gpu_fault() -> str:
    """Why the GPU cannot compute, or nothing if it has just done so."""
    try:
        torch.ones(2, device="cuda").sum().item()
    except (AssertionError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        return f"CUDA does not work with torch {torch.__version__} ({cause})."
    return ""


def survey() -> tuple[Card | None, str]:
    """The first GPU that NVIDIA's driver lists, and torch's build, such as `cu132` or `cpu`."""
    build = f"cu{torch.version.cuda.replace('.', '')}" if torch.version.cuda else "cpu"
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        if program := shutil.which("nvidia-smi"):
            query = [program, f"--query-gpu={fields}", "--format=csv,noheader"]
            answer = subprocess.run(query, capture_output=True, text=True, timeout=60)
            if not answer.returncode and answer.stdout.strip():
                name, driver, *capability = answer.stdout.splitlines()[0].split(", ")
                return Card(name, driver, *map(float, capability)), build
    return None, build


def advice(card: Card | None, installed: str) -> str:
    """What to do where CUDA does not work."""
    if not card:
        return "No NVIDIA driver answers here. On a cluster, run this in a job that asks for a GPU."
    able = [build for build in BUILDS if build.has_kernels_for(card)]
    if not able:
        return f"No build of torch has kernels for the {card.name}."
    usable = [build for build in able if int(card.driver.split(".")[0]) >= build.least_driver]
    if not usable:
        return (
            f"The driver is {card.driver}, and the {card.name} needs {able[-1].least_driver} or "
            f"later. Once that is installed, run `make setup TORCH={able[-1].name}`."
        )
    if installed in (build.name for build in usable):
        return (
            f"The build {installed} suits the {card.name} and its driver. See that "
            "CUDA_VISIBLE_DEVICES does not hide the card, and that no other program holds it."
        )
    build = usable[0].name
    return (
        f"The {card.name} with driver {card.driver} needs the build {build}, not {installed}. Run "
        f"`make setup TORCH={build}`, or uninstall torch and run `pip install torch --index-url "
        f"https://download.pytorch.org/whl/{build}`."
    )
