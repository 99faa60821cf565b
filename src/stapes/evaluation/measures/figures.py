"""From scored recordings to the figures of one detector."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.detectors.scoring import Scored
from stapes.evaluation.measures.bootstrap import Bootstrap, Estimate, Pair
from stapes.evaluation.measures.delays import offset_delays_ms, onset_delays_ms
from stapes.evaluation.measures.event_delays import event_delays_ms
from stapes.evaluation.measures.metrics import Curve
from stapes.evaluation.measures.segments import SegmentMatch
from stapes.evaluation.protocol import Label, windows
from stapes.evaluation.report.results import Delays, Figures, OperatingPoint
from stapes.evaluation.sets.recordings import MarkedRecording
from stapes.labels.grid import FRAMES_PER_SECOND
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import Segment

TABLE_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SPEECH_CONDITIONS = (Label.CLEAN_SPEECH, Label.SPEECH_WITH_NOISE, Label.SPEECH_WITH_MUSIC)
_ROC_POINTS = 500


@dataclass(frozen=True)
class Judge:
    """Measures one detector at its threshold."""

    detector: str
    threshold: float
    seed: int = 0
    causal: bool = True
    """Scores that used later audio have no delay to measure."""

    def measure_set(self, name: str, files: Sequence[Scored]) -> Figures:
        """A set's figures, with those of each condition and language in it."""
        figures = self.measure(name, files, plot=True)
        labels = Counter(label for file in files for label in file.recording.speech_labels)
        figures.speech_labels = dict(labels.most_common())
        for condition in SPEECH_CONDITIONS:
            if any((file.truth == condition).any() for file in files):
                title = condition.name.lower().replace("_", " ")
                figures.conditions.append(self.measure(title, files, only=condition))
        figures.conditions += self._breakdown(files, lambda recording: recording.condition)
        figures.languages = self._breakdown(files, lambda recording: recording.language)
        return figures

    def measure(
        self, name: str, files: Sequence[Scored], only: Label | None = None, plot: bool = False
    ) -> Figures:
        """With ``only``, that kind of speech is set against all the non-speech."""
        pairs = [self._pair(file, only) for file in files]
        speech = [int(labels.sum()) for labels, _ in pairs]
        others = [int((~labels).sum()) for labels, _ in pairs]
        frames = sum(speech) + sum(others)
        figures = Figures(name, len(files), frames / FRAMES_PER_SECOND)
        figures.speakers = len({file.recording.speaker for file in files} - {""}) or None
        figures.speech_share = sum(speech) / frames if frames else None
        bootstrap = Bootstrap([file.recording.path.stem for file in files], self.seed)
        if any(speech):
            hits = [self._count(scores[labels]) for labels, scores in pairs]
            figures.recall = bootstrap.ratio(hits, speech)
        if any(others):
            false_alarms = [self._count(scores[~labels]) for labels, scores in pairs]
            figures.flagged = bootstrap.ratio(false_alarms, others)
        if any(others) and not any(speech):
            counts = [len(self._segments(file)) for file in files]
            hours = [file.samples / SAMPLE_RATE / 3600 for file in files]
            figures.false_segments = sum(counts)
            figures.false_segments_per_hour = bootstrap.ratio(counts, hours)
        if any(speech) and only is None:
            self._measure_segments(figures, files, bootstrap)
        if curve := _curve(pairs):
            auc, best_f1, rate = bootstrap.curves(pairs)
            figures.auc = Estimate(curve.auc(), auc)
            figures.best_f1 = Estimate(curve.best_f1(), best_f1)
            figures.fpr_at_95_recall = Estimate(curve.fpr_at_recall(), rate)
            figures.roc = _thinned(curve) if plot else None
        if curve and only is None:
            figures.window_auc = self._window_auc(files, bootstrap)
        if curve and only is None and self.causal:
            figures.onset = self._delays(files, onset_delays_ms)
            figures.offset = self._delays(files, offset_delays_ms)
        if plot:
            figures.thresholds = _operating_points(pairs, {*TABLE_THRESHOLDS, self.threshold})
        return figures

    def curve(self, files: Sequence[Scored]) -> Curve | None:
        """The pooled frames' curve, or None where they are all of one class."""
        return _curve([self._pair(file) for file in files])

    def share_found(self, files: Sequence[Scored]) -> float:
        """The share of files that give a segment."""
        return sum(bool(self._segments(file)) for file in files) / len(files)

    def _pair(self, file: Scored, only: Label | None = None) -> Pair:
        speech = file.truth > Label.NO_SPEECH if only is None else file.truth == only
        kept = speech | (file.truth == Label.NO_SPEECH)
        return speech[kept], file.frames(self.detector)[kept]

    def _count(self, scores: NDArray[np.float32]) -> int:
        return int((scores >= self.threshold).sum())

    def _segments(self, file: Scored) -> list[Segment]:
        return file.cuts[self.detector].segments

    def _measure_segments(
        self, figures: Figures, files: Sequence[Scored], bootstrap: Bootstrap
    ) -> None:
        matches = [SegmentMatch.of(file.truth, self._segments(file)) for file in files]
        found, missed, false, rejected = np.array(
            [(match.found, match.missed, match.false, match.rejected) for match in matches]
        ).T
        figures.speech_kept = bootstrap.ratio(found, found + missed)
        figures.missed_time = bootstrap.ratio(missed, found + missed)
        if (false + rejected).any():
            figures.false_time = bootstrap.ratio(false, false + rejected)
            figures.segment_f1 = bootstrap.ratio(2 * found, 2 * found + missed + false)
        figures.start_error_ms = _median([match.start_errors_ms for match in matches])
        figures.end_error_ms = _median([match.end_errors_ms for match in matches])
        figures.start_delay_ms = self._event_delay(files, "start")
        figures.end_delay_ms = self._event_delay(files, "end")

    def _event_delay(self, files: Sequence[Scored], kind: str) -> float | None:
        delays = [event_delays_ms(f.cuts[self.detector].events, f.truth, kind) for f in files]
        return median.value if (median := _median(delays)) else None

    def _window_auc(self, files: Sequence[Scored], bootstrap: Bootstrap) -> Estimate | None:
        pairs = []
        for file in files:
            truth, scores = windows(file.truth, file.frames(self.detector))
            kept = truth != Label.UNLABELLED
            pairs.append((truth[kept] > Label.NO_SPEECH, scores[kept]))
        curve = _curve(pairs)
        return Estimate(curve.auc(), bootstrap.curves(pairs)[0]) if curve else None

    def _delays(
        self, files: Sequence[Scored], edges: Callable[..., list[float | None]]
    ) -> Delays | None:
        delays = []
        for file in files:
            flagged = file.frames(self.detector) >= self.threshold
            delays += edges(file.truth, flagged, file.scores[self.detector].feed_samples)
        found = [delay for delay in delays if delay is not None]
        if not found:
            return None
        median, p95 = np.percentile(found, [50, 95]).tolist()
        return Delays(median, p95, len(found), len(delays))

    def _breakdown(
        self, files: Sequence[Scored], key: Callable[[MarkedRecording], str]
    ) -> list[Figures]:
        groups = defaultdict(list)
        for file in files:
            groups[key(file.recording)].append(file)
        return [self.measure(name, groups[name]) for name in sorted(groups) if name]


def mean_over_sets(sets: Sequence[Figures]) -> Figures | None:
    """The plain mean over the sets that hold both classes, so that a long one has no more say."""
    ranked = [figures for figures in sets if figures.auc]
    if not ranked:
        return None
    mean = Figures("mean", sum(each.files for each in ranked), sum(each.seconds for each in ranked))
    for name in ranked[0].estimates():
        if all(name in each.estimates() for each in ranked):
            setattr(mean, name, Estimate.mean([each.estimates()[name] for each in ranked]))
    mean.robustness = {
        variant: float(np.mean([each.robustness[variant] for each in ranked]))
        for variant in ranked[0].robustness
        if all(variant in each.robustness for each in ranked)
    }
    return mean


def _curve(pairs: Sequence[Pair]) -> Curve | None:
    speech = np.concatenate([labels for labels, _ in pairs])
    if speech.all() or not speech.any():
        return None
    return Curve.from_scores(speech, np.concatenate([scores for _, scores in pairs]))


def _median(by_file: Sequence[NDArray[np.float64]]) -> Estimate | None:
    values = np.concatenate(by_file)
    return Estimate(float(np.median(values))) if len(values) else None


def _thinned(curve: Curve) -> NDArray[np.float64]:
    """(false-positive rate, recall) rows, evenly spaced along the curve."""
    rate, recall = np.r_[0, curve.false_positive_rate], np.r_[0, curve.recall]
    along = np.linspace(0, 2, _ROC_POINTS)
    return np.column_stack([np.interp(along, rate + recall, axis) for axis in (rate, recall)])


def _operating_points(pairs: Sequence[Pair], thresholds: set[float]) -> list[OperatingPoint]:
    speech = np.concatenate([scores[labels] for labels, scores in pairs])
    others = np.concatenate([scores[~labels] for labels, scores in pairs])
    return [
        OperatingPoint(
            threshold,
            float(np.mean(speech >= threshold)) if len(speech) else None,
            float(np.mean(others >= threshold)) if len(others) else None,
        )
        for threshold in sorted(thresholds)
    ]
