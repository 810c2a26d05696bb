"""What jobs ask of Slurm: the `cluster` key of config.yaml. None of it enters a run's key."""

from typing import Any

from pydantic import Field

from boutline.core.settings import Section

GPU_RULES = ("doctor", "extract", "train")


class Request(Section):
    gb: float = Field(gt=0)
    """The memory of a job's first attempt, in GB. Each retry adds as much again."""
    hours: float = Field(gt=0)
    """The time limit of a job's first attempt. Each retry doubles it."""


class ClusterConfig(Section):
    account: str | int | None = None
    """The account that Slurm charges. If unset, it is your default one."""
    partition: str | None = None
    """The partition of all jobs. If unset, it is the cluster's default one."""
    gpu_partition: str | None = None
    """The partition of the jobs with a GPU. If unset, it is `partition`."""
    gpu_type: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.-]+$")
    """The type of GPU to ask for, such as `a100`. If unset, any will do."""
    gpus: bool = True
    """Ask for GPUs. If false, training runs on the cluster's CPUs."""
    most_hours: float = Field(default=24, gt=0)
    """No attempt asks for more time. Keep it within the partition's limit."""
    patience_minutes: float = Field(default=3, ge=0)
    """A job that stays preempted, or unknown to Slurm, for this long is submitted again."""
    doctor: Request = Request(gb=4, hours=0.2)
    prepare: Request = Request(gb=8, hours=1)
    extract: Request = Request(gb=16, hours=4)
    train: Request = Request(gb=16, hours=4)

    def resources(self, rule: str, gpu: bool = True) -> dict[str, Any]:
        """A rule's resources. They survive `--default-resources`. A workstation ignores them."""
        request: Request = getattr(self, rule)

        def memory(wildcards: Any, attempt: int) -> int:
            return round(1000 * request.gb * attempt)

        def minutes(wildcards: Any, attempt: int) -> int:
            return max(1, round(60 * min(request.hours * 2 ** (attempt - 1), self.most_hours)))

        places = {"slurm_account": self.account, "slurm_partition": self.partition}
        if gpu and self.gpus and rule in GPU_RULES:
            partition = self.gpu_partition or self.partition
            places |= {"gpu": 1, "gpu_model": self.gpu_type, "slurm_partition": partition}
        return {"mem_mb": memory, "runtime": minutes, **{k: v for k, v in places.items() if v}}
