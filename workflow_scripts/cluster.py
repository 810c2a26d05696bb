"""What jobs ask of Slurm: the `cluster` key of config.yaml. None of it enters a hash."""

from typing import Any

from pydantic import Field

from boutline.settings import Section

GPU_RULES = ("extract", "train")


class Request(Section):
    gb: float = Field(gt=0)
    """Memory of a job's first attempt. Each retry adds as much again."""
    hours: float = Field(gt=0)
    """Time limit of its first attempt. Each retry doubles it."""


class ClusterConfig(Section):
    account: str | int | None = None
    """Slurm's account. Default: yours."""
    partition: str | None = None
    """Default: the cluster's."""
    gpu_partition: str | None = None
    """For jobs with a GPU. Default: `partition`."""
    gpu_type: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.]+$")
    """Such as `a100`. Default: any."""
    gpus: bool = True
    """False trains on the cluster's CPUs."""
    most_hours: float = Field(default=24, gt=0)
    """No attempt asks for more time. Keep it within the partition's limit."""
    prepare: Request = Request(gb=8, hours=1)
    extract: Request = Request(gb=16, hours=4)
    train: Request = Request(gb=16, hours=4)

    def has_gpu(self, rule: str) -> bool:
        return self.gpus and rule in GPU_RULES

    def resources(self, rule: str) -> dict[str, Any]:
        """A rule's resources. They survive `--default-resources`. A workstation ignores them."""
        request: Request = getattr(self, rule)

        def memory(wildcards: Any, attempt: int) -> int:
            return round(1000 * request.gb * attempt)

        def minutes(wildcards: Any, attempt: int) -> int:
            return max(1, round(60 * min(request.hours * 2 ** (attempt - 1), self.most_hours)))

        own = {"slurm_account": self.account, "slurm_partition": self.partition}
        if self.has_gpu(rule):
            partition = self.gpu_partition or self.partition
            own |= {"gpu": 1, "gpu_model": self.gpu_type, "slurm_partition": partition}
        return {"mem_mb": memory, "runtime": minutes, **{k: v for k, v in own.items() if v}}
