"""The methods, pre-trainings and predictors that exist. A new one is a line here.

Backbones are listed in `boutline.nn.backbones`. Nothing is imported until it is used.
"""

from typing import TYPE_CHECKING

from boutline.core.registry import Registry

if TYPE_CHECKING:
    from boutline.segmentation.method import Method
    from boutline.segmentation.predictor import Decoded, Predictor, Pretrained

METHODS: Registry[Method[Predictor | Decoded]] = Registry(
    "method",
    {
        "boutline": "boutline.segmentation.methods.boutline:METHOD",
        "smc-nca": "boutline.segmentation.methods.smc_nca:METHOD",
        "supervised": "boutline.segmentation.methods.supervised:METHOD",
        "icc": "boutline.segmentation.methods.icc:METHOD",
        "fixmatch": "boutline.segmentation.methods.consistency:FIXMATCH",
        "unimatch": "boutline.segmentation.methods.consistency:UNIMATCH",
        "forest": "boutline.segmentation.methods.forest:METHOD",
    },
)

PRETRAININGS: Registry[Method[Pretrained]] = Registry(
    "pre-training",
    {
        "smc": "boutline.segmentation.methods.smc_nca:SMC",
        "scvrl": "boutline.segmentation.methods.smc_nca:SCVRL",
        "icc": "boutline.segmentation.methods.icc:PRETRAINING",
    },
)

PREDICTORS: Registry[type[Predictor]] = Registry(
    "predictor",
    {
        "committee": "boutline.segmentation.methods.boutline.committee:Committee",
        "trees": "boutline.segmentation.methods.forest.trees:Trees",
    },
)
"""Besides these, each backbone is a predictor under its own name."""
