"""The [network] and [[stages]] tables of a recipe. ``recipes/README.md`` describes each one."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from stapes.corpus.settings import Share, Table
from stapes.model_file.layers import SAMPLE_RATE

CLIPPED_SHARE = 1e-5
"""Of each channel's values, how many may lie past its 8-bit range."""

OpenShare = Annotated[float, Field(gt=0, lt=1)]
Milliseconds = Annotated[int, Field(ge=40, le=1000, multiple_of=10)]


class StreamingNetwork(Table):
    """An adapter, then one residual block for each dilation."""

    family: Literal["streaming"]
    frontend: Literal["streaming", "frugal"] = "streaming"
    settled_ms: Annotated[int, Field(ge=0, le=256)] = 0
    """How late a second, settled output is. At 0 there is none."""
    second_look_ms: Annotated[int, Field(ge=0, le=512)] = 0
    """How late a third output is, which judges doubtful sounds. At 0 there is none."""
    bands: Annotated[int, Field(ge=4, le=40)] = 32
    channels: Annotated[int, Field(ge=1, le=1024)] = 12
    kernel: Annotated[int, Field(ge=2, le=64)] = 4
    dilations: list[Annotated[int, Field(ge=1, le=255)]] = Field(default=[1, 2, 4, 8, 16, 32])
    adapter_relu: bool = True
    causal: bool = True
    """A network that also hears the future cannot run on the engine, but can teach."""

    @property
    def step_samples(self) -> int:
        return 512 if self.frontend == "frugal" else 256

    @model_validator(mode="after")
    def _check(self) -> Self:
        step_ms = self.step_samples * 1000 // SAMPLE_RATE
        for name in ("settled_ms", "second_look_ms"):
            if getattr(self, name) % step_ms:
                raise ValueError(f"{name} must be a multiple of this frontend's {step_ms} ms step")
        if self.second_look_ms and not 0 < self.settled_ms < self.second_look_ms:
            raise ValueError("a second look comes after a settled output: set a lower settled_ms")
        return self


class WindowNetwork(Table):
    """The 81,090-parameter network, deciding every 200 ms."""

    family: Literal["window"]
    context_ms: Annotated[Milliseconds, Field(ge=200)] = 200


class Training(Table):
    """An optimiser, its schedule and a loss."""

    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    batch: Annotated[int, Field(ge=2)] = 32
    optimiser: Literal["adamw", "soap", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 0.02
    weight_decay: NonNegativeFloat = 0.01
    cycles: PositiveInt = 1
    average_share: Share = 0.0
    targets: Literal["soft", "hard"] = "soft"
    label_smoothing: Share = 0.0
    negative_weight: PositiveFloat = 1.0
    onset_weight: NonNegativeFloat = 0.0
    word_weight: NonNegativeFloat = 0.0
    hard_negative_weight: NonNegativeFloat = 0.0
    hard_negative_share: OpenShare = 0.01
    false_segment_weight: NonNegativeFloat = 0.0
    teacher: str | None = None
    teacher_weight: Share = 0.0
    temperature: PositiveFloat = 2.0
    freeze_norms: bool = False
    settled_weight: NonNegativeFloat = 0.5
    second_look_weight: NonNegativeFloat = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.steps and self.epochs:
            raise ValueError("give steps or epochs, not both")
        if self.teacher and not self.teacher_weight:
            raise ValueError("a teacher needs a teacher_weight above 0")
        return self

    def total_steps(self, examples: int) -> int:
        """Eight epochs, unless told otherwise."""
        return self.steps or max(1, round((self.epochs or 8) * examples / self.batch))


class Fit(Training):
    """Train the float network."""

    kind: Literal["fit"]


class Distil(Training):
    """Train it toward a frozen teacher too: by default, itself before it was pruned."""

    kind: Literal["distil"]
    teacher_weight: Share = 0.5


class Adapt(Table):
    """Correct the float network where the labels contradict it, and keep its other answers."""

    kind: Literal["adapt"]
    steps: PositiveInt = 1000
    batch: Annotated[int, Field(ge=2)] = 32
    learning_rate: PositiveFloat = 0.008
    """For up to 2,000 parameters. A larger network forgets more, and gets less in proportion."""
    false_segment_weight: NonNegativeFloat = 14.0
    words_lost: Share = 0.025

    @property
    def training(self) -> Training:
        return Training(
            **self.model_dump(exclude={"kind", "words_lost"}),
            optimiser="soap",
            weight_decay=0,
            teacher_weight=1,
            freeze_norms=True,
        )


class Search(Table):
    """An Optuna search over per-layer ratios. Each trial prunes, then trains briefly."""

    trials: PositiveInt = 24
    storage: str | None = None
    training: Training = Training(steps=200, batch=256)


class Prune(Table):
    """Remove channels: by the given ratios, by searched ones, or else uniformly."""

    kind: Literal["prune"]
    budget: PositiveInt
    ratios: list[Share] | None = None
    search: Search | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ratios and self.search:
            raise ValueError("give ratios or a search, not both")
        return self


class Widen(Table):
    """Give a window network a longer context."""

    kind: Literal["widen"]
    context_ms: Milliseconds = 360


class Reset(Table):
    """Keep the shape and draw fresh weights, to train that shape from scratch."""

    kind: Literal["reset"]


class Angle(Table):
    """The constants of angle-aware training."""

    margin: Annotated[float, Field(ge=0, le=2)] = 0.3
    repel_weight: NonNegativeFloat = 4.0
    task_weight: NonNegativeFloat = 0.0


class Quantise(Table):
    """Round to nearest, then perhaps train the integer model: straight-through or angle-aware."""

    kind: Literal["quantise"]
    bits: Literal[4, 8] = 8
    clipped_share: Annotated[float, Field(ge=0, le=0.1)] = CLIPPED_SHARE
    training: Training | None = None
    angle: Angle | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.angle and not self.training:
            raise ValueError("angle needs a training table")
        return self


class Evidence(Table):
    """What asking for evidence may cost. Within this, the fewest false segments are chosen."""

    words: Share = 0.985
    """The share of single words that must still be found."""
    speech_lost: Share = 0.005
    added_delay_ms: NonNegativeFloat = 48
    scenes: PositiveInt = 3000
    """Of held-out words and sounds."""


class Calibrate(Table):
    """Shift the output so that ``threshold`` flags a given share of the validation negatives."""

    kind: Literal["calibrate"]
    false_alarms: OpenShare = 0.01
    threshold: OpenShare = 0.5
    max_raise: NonNegativeFloat = 1.0
    """In logits. Easy negatives would otherwise lift every score until they too were flagged."""
    evidence: Evidence | None = None


NetworkSettings = Annotated[StreamingNetwork | WindowNetwork, Field(discriminator="family")]
Stage = Annotated[
    Fit | Distil | Adapt | Prune | Widen | Reset | Quantise | Calibrate, Field(discriminator="kind")
]


def training_of(stage: Stage) -> Training | None:
    """How the stage trains, if it does."""
    if isinstance(stage, Prune):
        return stage.search.training if stage.search else None
    if isinstance(stage, Adapt | Quantise):
        return stage.training
    return stage if isinstance(stage, Training) else None
