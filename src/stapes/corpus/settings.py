"""The ``[data]`` and ``[scenes]`` tables of a recipe."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Decibels = Annotated[float, Field(ge=-60, le=100)]


class Table(BaseModel):
    """A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataSettings(Table):
    """Folders of audio. ``recordings`` are used as they are, with their labels if they have any.

    Speakers whose ``source/speaker`` matches a pattern in ``unknown_speakers`` are never held out.
    """

    speech: list[Path] = []
    noise: list[Path] = []
    music: list[Path] = []
    wordless: list[Path] = []
    rooms: list[Path] = []
    recordings: list[Path] = []
    speech_labels: list[str] = []
    unknown_speakers: list[str] = []
    balance_languages: bool = False
    trust_categories: bool = True
    emphasis: dict[str, Annotated[float, Field(gt=0, le=1000)]] = {}
    validation_share: float = Field(default=0.1, gt=0, lt=1)


class TargetSettings(Table):
    """Relative weights of the parts of the soft target."""

    silero: Share = 0.2
    firered: Share = 0.2
    labels: Share = 0.4
    closed_pauses: Share = 0.2
    silero_on_mixture: Share = 0.0
    firered_on_mixture: Share = 0.0
    silero_in_noise: Share = 0.0

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("at least one weight must be above 0")
        return self


class SceneSettings(Table):
    """How many eight-second scenes to mix, and how. The other styles fix their own shares."""

    style: Literal["conversation", "paper", "alone"] = "conversation"
    seed: int = Field(default=0, ge=0)
    count: int = Field(default=8000, ge=1, le=10_000_000)
    validation_count: int = Field(default=1000, ge=1, le=100_000)
    no_speech_share: Share = 0.25
    recordings_share: Share = 0.5
    remixed_share: Share = 0.0
    rehearsal_share: Share = 0.0
    murmur_share: Share = 0.0
    distant_share: Share = 0.12
    whisper_share: Share = 0.07
    shout_share: Share = 0.04
    high_voice_share: Share = 0.08
    codec_share: Share = 0.13
    hard_share: Share = 0.35
    lookalike_share: Share = 0.12
    word_share: Share = 0.0
    lone_share: Share = 0.0
    wordless_share: Share = 0.0
    inflected_share: Share = 0.0
    held_vowel_share: Share = 0.0
    telephone_share: Share = 0.0
    lost_packet_share: Share = 0.0
    warped_share: Share = 0.0
    chime_share: Share = 0.0
    loud_share: Annotated[float, Field(ge=0, le=0.81)] = 0.08
    signal_share: Share = 0.0
    faint_share: Share = 0.0
    overload_share: Share = 0.0
    gated_share: Share = 0.0
    miner: str | None = None
    mined_share: Share = 0.5
    snr_db: tuple[Decibels, Decibels] = (-10.0, 20.0)
    targets: TargetSettings = TargetSettings()

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.snr_db[0] > self.snr_db[1]:
            raise ValueError("snr_db is [lowest, highest]")
        if self.faint_share + self.overload_share > 1:
            raise ValueError("faint_share and overload_share add up to more than 1")
        return self
