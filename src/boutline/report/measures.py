"""The measures of a behaviour, with their names in the tables and on the page."""

from typing import NamedTuple

from boutline.analysis.measures import TimeBudget
from boutline.core.arrays import Array


class Measure(NamedTuple):
    key: str
    """Its column in the tables."""
    title: str


TRANSITION = Measure("transition_percent", "Transition (%)")


def measures(budget: TimeBudget, timed: bool) -> dict[Measure, Array]:
    """The four measures, in a form that compares between recordings of any length."""
    unit, span, per = ("s", 60, "minute") if timed else ("frames", 1000, "1000 frames")
    return {
        Measure("time_percent", "Time (%)"): budget.percent,
        Measure(f"bouts_per_{per.replace(' ', '_')}", f"Bouts per {per}"): span * budget.frequency,
        Measure(f"mean_duration_{unit}", f"Mean duration ({unit})"): budget.duration,
        Measure(f"latency_{unit}", f"Latency ({unit})"): budget.latency,
    }
