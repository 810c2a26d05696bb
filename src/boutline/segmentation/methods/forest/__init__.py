"""What labs use today: extremely randomised trees on statistics of the features around a step."""

from boutline.core.registry import on_use
from boutline.core.settings import Section
from boutline.segmentation.method import Method
from boutline.segmentation.settings import Count, MethodSettings

REVISION = 1
QUICK = {"forest.trees": 50, "forest.spans": [1, 5]}
"""Settings for a forest that is ready in seconds, and good enough to choose clips."""


class Forest(Section):
    trees: Count = 100
    """The number of trees."""
    spans: tuple[Count, ...] = (1, 5, 15)
    """The trees see each feature's mean and spread over each of these numbers of steps."""


class ForestSettings(MethodSettings):
    forest: Forest = Forest()


METHOD: Method = Method(ForestSettings, on_use(f"{__name__}.trees:fit"), REVISION, samples=True)
