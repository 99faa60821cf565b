"""What an evaluation found, and its form in JSON."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.measures.bootstrap import Estimate
from stapes.evaluation.measures.mistakes import Mistake
from stapes.evaluation.measures.trade import Trade
from stapes.evaluation.protocol import is_causal
from stapes.evaluation.sets.recordings import Kind

JSON_FORMAT = 1
_POOLED = ("false_segments", "single_words_found", "at_97_of_words")


@dataclass(frozen=True)
class Delays:
    """Over the ``found`` of ``total`` edges that the detector followed at all."""

    median_ms: float
    p95_ms: float
    found: int
    total: int


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    recall: float | None
    false_positive_rate: float | None


@dataclass
class Figures:
    """One detector on one group of files. A measure that the group cannot give is None.

    ``differences`` holds this detector's estimates less the baseline's. ``robustness`` is the
    frame AUC by degradation, and ``words_found`` the share of words found by placement.
    ``speech_labels`` counts the spans that each label made speech, the commonest first.
    """

    name: str
    files: int
    seconds: float
    kind: Kind | None = None
    speakers: int | None = None
    speech_share: float | None = None
    speech_labels: dict[str, int] = field(default_factory=dict)
    auc: Estimate | None = None
    window_auc: Estimate | None = None
    best_f1: Estimate | None = None
    fpr_at_95_recall: Estimate | None = None
    recall: Estimate | None = None
    flagged: Estimate | None = None
    segment_f1: Estimate | None = None
    speech_kept: Estimate | None = None
    missed_time: Estimate | None = None
    false_time: Estimate | None = None
    start_error_ms: Estimate | None = None
    end_error_ms: Estimate | None = None
    start_delay_ms: float | None = None
    end_delay_ms: float | None = None
    false_segments: int | None = None
    false_segments_per_hour: Estimate | None = None
    onset: Delays | None = None
    offset: Delays | None = None
    differences: dict[str, Estimate] = field(default_factory=dict)
    robustness: dict[str, float] = field(default_factory=dict)
    words_found: dict[str, float] = field(default_factory=dict)
    thresholds: list[OperatingPoint] = field(default_factory=list)
    conditions: list["Figures"] = field(default_factory=list)
    languages: list["Figures"] = field(default_factory=list)
    roc: NDArray[np.float64] | None = None

    def estimates(self) -> dict[str, Estimate]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Estimate)}

    def compare(self, baseline: "Figures") -> None:
        """Fill ``differences``, here and in every breakdown."""
        theirs = baseline.estimates()
        self.differences = {name: ours - theirs[name] for name, ours in self.estimates().items()}
        for part, other in zip(
            self.conditions + self.languages, baseline.conditions + baseline.languages, strict=True
        ):
            part.compare(other)


@dataclass
class DetectorResult:
    """``mean`` is the plain mean over the sets that hold both speech and non-speech.

    The last three pool all the sets with no speech, and all those of words.
    """

    name: str
    protocol: str
    ours: bool
    threshold: float
    sets: list[Figures] = field(default_factory=list)
    mean: Figures | None = None
    false_segments: int | None = None
    single_words_found: float | None = None
    at_97_of_words: Trade | None = None

    @property
    def causal(self) -> bool:
        return is_causal(self.protocol)


@dataclass
class Results:
    """``mistakes`` are the first detector's worst, and ``skipped`` names each unusable file."""

    detectors: list[DetectorResult]
    baseline: str
    threshold_source: str
    seed: int
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)

    def by_causality(self) -> list[list[DetectorResult]]:
        """The causal detectors, then those that used later audio, which are never shown as one."""
        groups = ([d for d in self.detectors if d.causal == causal] for causal in (True, False))
        return [group for group in groups if group]

    def to_json(self) -> dict[str, Any]:
        """The first detector's mean figures, then every detector's with its sets."""
        means: list[dict[str, Any]] = [
            _plain(detector.mean) if detector.mean else {} for detector in self.detectors
        ]
        detectors = [
            {"name": detector.name, "protocol": detector.protocol}
            | {"causal": detector.causal, "threshold": detector.threshold}
            | {key: value for key, value in mean.items() if key != "name"}
            | _plain({key: getattr(detector, key) for key in _POOLED})
            | {"sets": _plain(detector.sets)}
            for detector, mean in zip(self.detectors, means, strict=True)
        ]
        headline: dict[str, Any] = {
            key: means[0][key] for key in ("auc", "window_auc") if key in means[0]
        }
        return {
            "format": JSON_FORMAT,
            **headline,
            "baseline": self.baseline,
            "threshold_source": self.threshold_source,
            "seed": self.seed,
            "detectors": detectors,
            "skipped": self.skipped,
            "notes": self.notes,
        }


def _plain(value: Any) -> Any:
    """Records as dictionaries without their empty fields. An estimate gains ``NAME_interval``."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
        value.pop("roc", None)
    if not isinstance(value, dict):
        return value
    result: dict[str, Any] = {}
    for key, item in value.items():
        if isinstance(item, Estimate):
            result[key] = item.value
            if item.interval:
                result[f"{key}_interval"] = list(item.interval)
        elif item not in (None, [], {}):
            result[key] = _plain(item)
    return result
