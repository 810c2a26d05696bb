"""Every setting of the segmentation methods. What is None comes from the data."""

from typing import Annotated, Literal

from pydantic import Field

from boutline.settings import Section, TrainingSettings

Count = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Phase(Section):
    epochs: Count | None = None
    """Passes over the data. If unset, `effort` divided by the root of the batches per pass."""
    effort: Count = 125
    """Epochs for data that fill one batch. A hundred times the data get ten times the steps."""
    rate: Rate = 1e-3
    """Learning rate."""
    batch: Count = 4
    """Pieces per batch."""


class ContrastPhase(Phase):
    grid: int = Field(default=40, ge=2, le=10_000)
    """Each piece gives a step from each of `grid` − 1 equal bins, and a partner for each."""


class ClassifyPhase(ContrastPhase):
    iterations: Count = 4
    """Rounds of stage 1, with stage 2 between them."""
    head_rate: Rate = 1e-2
    """Learning rate of the classifier C; `rate` is that of T, S and G."""
    milestones: tuple[Share, ...] = (0.125, 0.25)
    """Shares of the stage at which `rate` is multiplied by `factor`."""
    factor: Rate = 5
    """See `milestones`."""
    head_milestones: tuple[Share, ...] = (0.125, 0.25)
    """Shares of the stage at which `head_rate` is multiplied by `head_factor`."""
    head_factor: Rate = 0.5
    """See `head_milestones`."""


class Sampling(Section):
    clusters: int | None = Field(default=None, ge=2, le=2000)
    """Clusters of k-means. If unset, twice the classes plus four."""
    partner: Share = 0.03
    """ε: how far back a sampled step's partner may lie, as a share of the piece."""


class Smc(Section):
    scale: Rate = 1.0
    """ξ, which divides every dot product."""
    positives: Literal["identity", "input"] = "identity"
    """Positive pairs: a step with itself (I), or all steps of one input cluster (M_in)."""
    terms: tuple[Literal["ap", "aa", "pp"], ...] = ("ap", "aa", "pp")
    """Negative terms: semantic with temporal, semantic alone, temporal alone."""
    dynamic: bool = True
    """Cluster the temporal and semantic features as well as the input."""
    negatives: Literal["all", "any"] = "all"
    """A pair is negative if all clusterings part it (Eq. 7), or any (the authors' release)."""
    across_activities: bool = False
    """With `activities`, every pair from different activities is negative, as in the release."""
    extractor: Literal["mlp", "conv"] = "mlp"
    """The semantic extractor S: linear layers, or convolutions of width 3."""
    layers: int = Field(default=1, ge=1, le=16)
    """Layers of S."""


class Nca(Section):
    weight: float = Field(default=1.0, ge=0)
    """Weight of the NCA loss. 0 turns it off."""
    length: Count = 8
    """W: steps in a neighbourhood."""
    anchors: Count = 1
    """K: anchors per piece."""
    pairs: Count = 10
    """M: neighbourhoods with the anchor's label, and as many with another."""


class Icc(Section):
    temperature: float = Field(default=0.1, ge=0.02)
    """τ of InfoNCE."""
    reach: Share = 0.5
    """δ: how far apart in relative time a positive pair of one piece may lie."""
    pretrain: ContrastPhase = ContrastPhase()


class IccStages(Section):
    classify: ClassifyPhase = ClassifyPhase(effort=150, rate=1e-5)
    refine: ContrastPhase = ContrastPhase(effort=25, rate=3e-4)


class Consistency(Phase):
    threshold: Share = 0.95
    """Confidence from which the weak view's prediction is a target."""
    weak_noise: float = Field(default=0.1, ge=0)
    """Noise of the weak view, in standard deviations of each feature."""
    strong_noise: float = Field(default=0.5, ge=0)
    """Noise of a strong view."""
    masking: Share = 0.2
    """Share of channels, and of steps, that a strong view hides."""
    dropout: Share = 0.5
    """UniMatch's dropout on hidden features."""


class Forest(Section):
    trees: Count = 100
    """Extremely randomised trees."""
    spans: tuple[Count, ...] = (1, 5, 15)
    """Lengths in steps of the windows whose mean and spread the trees see."""


class Boutline(Section):
    rounds: int = Field(default=2, ge=0, le=100)
    """Times that new networks learn from the committee's labels for the other recordings."""
    layers: tuple[Annotated[int, Field(ge=1, le=9)], ...] = Field(default=(4, 8), min_length=1)
    """A network for each entry. One of n layers sees 2ⁿ − 1 steps to either side."""
    channels: int = Field(default=64, ge=1, le=4096)
    """Of each layer."""
    updates: Count = 150
    """Of each network, for up to 1,500 labelled steps. Eight times as many get fourfold."""
    rate: Rate = 3e-3
    """Learning rate."""
    noise: float = Field(default=0.3, ge=0)
    """Added to each input in training, per step and per crop, in standard deviations."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """Share of the inputs, and of each layer's channels, that a crop goes without."""
    warp: Share = 0.3
    """A crop's speed changes by a factor of up to e to this power."""
    trees: bool = True
    """Trees, as set under `forest`, vote with the networks."""
    decode: bool = True
    """Choose whole bouts by their usual lengths and order. Else each step takes its best vote."""
    script: bool = True
    """If the labelled recordings follow a script, lean each prediction towards their shares."""


class Settings(TrainingSettings):
    window: Count | None = None
    """Feature rows max-pooled into one step. If unset, it comes from the recordings."""
    piece: Count = 600
    """Longest piece, in steps. Longer recordings are cut for training."""
    width: int = Field(default=256, ge=4, le=4096, multiple_of=2)
    """Channels at the top of the network. The representation has six times as many."""
    standardise: bool = True
    """Give each feature mean 0 and variance 1 over the training recordings."""
    weight_decay: float = Field(default=3e-4, ge=0)
    """Adam's L2 penalty."""
    activities: bool = False
    """Take the last word of each name as a label of the whole recording, as on Breakfast."""
    sampling: Sampling = Sampling()
    smc: Smc = Smc()
    nca: Nca = Nca()
    pretrain: ContrastPhase = ContrastPhase()
    classify: ClassifyPhase = ClassifyPhase(effort=150, rate=1e-5)
    refine: ContrastPhase = ContrastPhase(effort=25, rate=3e-4)
    supervised: Phase = Phase(effort=300)
    consistency: Consistency = Consistency(effort=200)
    icc: Icc = Icc()
    icc_stages: IccStages = IccStages()
    forest: Forest = Forest()
    boutline: Boutline = Boutline()
