"""Mending two things in Snakemake's Slurm plugin, for the driver. `test_slurm.py` covers both."""

import shlex
import time
from collections.abc import AsyncIterator
from typing import Any


def mend(patience_seconds: float) -> None:
    import snakemake_executor_plugin_slurm as plugin

    fail_lost_jobs(plugin, patience_seconds)
    allow_any_gpu_type(plugin)


def fail_lost_jobs(plugin: Any, patience_seconds: float) -> None:
    """The plugin waits for ever on a job that is preempted, or that Slurm no longer lists.

    Slurm may yet put such a job back in the queue, so it counts as failed only after a while.
    A status command that fails says nothing about any job.
    """
    check, query = plugin.Executor.check_active_jobs, plugin.query_job_status
    lost_since: dict[str, float | None] = {}

    async def check_and_note_the_jobs(executor: Any, jobs: list[Any]) -> AsyncIterator[Any]:
        active = {job.external_jobid: lost_since.get(job.external_jobid) for job in jobs}
        lost_since.clear()
        lost_since.update(active)
        async for job in check(executor, jobs):
            yield job
        if any(lost_since.values()):  # The plugin would wait longer before each further look.
            interval = executor.workflow.executor_settings.init_seconds_before_status_checks
            executor.next_seconds_between_status_checks = interval

    async def query_and_fail_the_lost(command: str, logger: Any) -> Any:
        states, seconds = await query(command, logger)
        for job, since in lost_since.items() if states is not None else ():
            is_lost = states.get(job, "PREEMPTED") == "PREEMPTED"
            lost_since[job] = (since or time.monotonic()) if is_lost else None
            if is_lost and since and time.monotonic() - since >= patience_seconds:
                logger.warning(f"Job {job} was preempted or has vanished, so it counts as failed.")
                states[job] = "FAILED"
        return states, seconds

    plugin.Executor.check_active_jobs = check_and_note_the_jobs
    plugin.query_job_status = query_and_fail_the_lost


def allow_any_gpu_type(plugin: Any) -> None:
    """The plugin refuses a type with a hyphen, such as `a100-80gb`, which Slurm takes."""
    request = plugin.set_gres_string

    def request_any_type(job: Any) -> str:
        model = str(job.resources.get("gpu_model") or "")
        if "-" in model and not job.resources.get("gres"):
            return f" --gpus={shlex.quote(model)}:{job.resources.get('gpu', 1)}"
        return str(request(job))

    plugin.set_gres_string = request_any_type
