"""A whole evaluation: detectors over sets, one set at a time, so that only scores are held."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stapes.audio.reading import ReadingWarning
from stapes.degradations import SWEEP
from stapes.errors import StapesError, describe
from stapes.evaluation.detectors.predictions import Sink
from stapes.evaluation.detectors.score_files import AmbiguousScoresError
from stapes.evaluation.detectors.scoring import (
    AS_RECORDED,
    Cut,
    Scored,
    Source,
    can_score,
    score_recording,
)
from stapes.evaluation.measures.figures import Judge, mean_over_sets
from stapes.evaluation.measures.metrics import TARGET_RECALL
from stapes.evaluation.measures.mistakes import find_mistakes, worst
from stapes.evaluation.measures.trade import false_segments_at_words
from stapes.evaluation.report.results import DetectorResult, Figures, Results
from stapes.evaluation.sets.recordings import MarkedRecording, RecordingSet
from stapes.evaluation.sets.words import BETWEEN_HISS, PLACEMENTS
from stapes.model_file.layers import SAMPLE_RATE

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Plan:
    """With ``validation``, each detector's threshold is set for ``target_recall`` there."""

    sources: Sequence[Source]
    sets: Sequence[RecordingSet]
    threshold: float = DEFAULT_THRESHOLD
    validation: RecordingSet | None = None
    target_recall: float = TARGET_RECALL
    baseline: str | None = None
    sweep: bool = False
    seed: int = 0
    placements: Sequence[str] = tuple(PLACEMENTS)

    def __post_init__(self) -> None:
        names = [source.name for source in self.sources]
        if len(set(names)) < len(names):
            raise StapesError(f"two detectors have the same name among {', '.join(names)}")
        if self.baseline is not None and self.baseline not in names:
            raise StapesError(f"the baseline {self.baseline!r} is not one of {', '.join(names)}")
        owners: dict[object, RecordingSet] = {}
        for group in self.all_sets:
            for recording in group.recordings:
                owner = owners.setdefault(recording.path.resolve(), group)
                if owner is not group and (owner is self.validation or owner.kind != group.kind):
                    raise StapesError(
                        f"{recording.path} is in both {owner.name} and {group.name}; "
                        "these sets must be separate"
                    )

    @property
    def all_sets(self) -> list[RecordingSet]:
        return [self.validation, *self.sets] if self.validation else list(self.sets)

    def passes(self) -> int:
        """How many times a recording will be scored."""
        sweeps = 1 + len(SWEEP) * self.sweep
        by_kind = {"labelled": sweeps, "no speech": 1, "words": len(self.placements)}
        tests = sum(len(group.recordings) * by_kind[group.kind] for group in self.sets)
        return tests + (len(self.validation.recordings) if self.validation else 0)


def evaluate(
    plan: Plan, sink: Sink | None = None, advance: Callable[[], None] = lambda: None
) -> Results:
    """Carry out a plan. A file that fails for any detector is named, and left out for all."""
    return _Evaluator(plan, sink, advance).run()


class _Evaluator:
    def __init__(self, plan: Plan, sink: Sink | None, advance: Callable[[], None]) -> None:
        self.plan, self.sink, self.advance = plan, sink, advance
        detectors = [
            DetectorResult(source.name, source.protocol, source.ours, plan.threshold)
            for source in plan.sources
        ]
        others = [detector for detector in detectors if detector.causal and not detector.ours]
        baseline = plan.baseline or (others or detectors)[0].name
        self.results = Results(detectors, baseline, "declared", plan.seed)
        self.word_cuts: list[dict[str, Cut]] = []
        self.false_cuts: list[dict[str, Cut]] = []
        for group in plan.all_sets:
            self.results.skipped += group.skipped
            self.results.notes += group.notes

    def run(self) -> Results:
        detectors = self.results.detectors
        if self.plan.validation:
            self.freeze_thresholds(self.plan.validation)
        for group in self.plan.sets:
            figures = self.words(group) if group.kind == "words" else self.recordings(group)
            for detector in detectors if figures else ():
                figures[detector.name].kind = group.kind
                detector.sets.append(figures[detector.name])
        for detector in detectors:
            detector.mean = mean_over_sets(detector.sets)
            self.pool(detector)
        baseline = next(each for each in detectors if each.name == self.results.baseline)
        for detector in detectors:
            if detector is not baseline and detector.causal == baseline.causal:
                for ours, theirs in zip(
                    [*detector.sets, detector.mean], [*baseline.sets, baseline.mean], strict=True
                ):
                    if ours and theirs:
                        ours.compare(theirs)
        return self.results

    def pool(self, detector: DetectorResult) -> None:
        words, others = (
            [cuts[detector.name] for cuts in files if detector.name in cuts]
            for files in (self.word_cuts, self.false_cuts)
        )
        if words:
            detector.single_words_found = sum(bool(cut.segments) for cut in words) / len(words)
        if others:
            detector.false_segments = sum(len(cut.segments) for cut in others)
        if words and others:
            spoken, unspoken = ([cut.probabilities for cut in cuts] for cuts in (words, others))
            detector.at_97_of_words = false_segments_at_words(spoken, unspoken, detector.threshold)

    def judges(self) -> dict[str, Judge]:
        return {
            detector.name: Judge(detector.name, detector.threshold, self.plan.seed, detector.causal)
            for detector in self.results.detectors
        }

    def freeze_thresholds(self, validation: RecordingSet) -> None:
        files = self.score(validation, validation.recordings, AS_RECORDED)
        for detector in self.results.detectors:
            curve = self.judges()[detector.name].curve(files) if files else None
            if curve is None:
                problem = f"the validation set {validation.name} needs both speech and non-speech"
                raise StapesError("\n".join([problem, *self.results.skipped]))
            detector.threshold = curve.threshold_at_recall(self.plan.target_recall)
        self.results.threshold_source = (
            f"chosen for {100 * self.plan.target_recall:g}% recall on {validation.name}"
        )

    def recordings(self, group: RecordingSet) -> dict[str, Figures]:
        files = self.score(group, group.recordings, AS_RECORDED)
        if not files:
            return {}
        judges = self.judges()
        figures = {name: judge.measure_set(group.name, files) for name, judge in judges.items()}
        if figures[self.results.baseline].false_segments is not None:
            self.false_cuts += (file.cuts for file in files)
        first = self.results.detectors[0]
        self.results.mistakes += worst(
            mistake
            for file in files
            for mistake in find_mistakes(file, first.name, first.threshold)
        )
        usable = [file.recording for file in files]
        for variant in SWEEP if self.plan.sweep and figures[first.name].auc else ():
            files = self.score(group, usable, variant)
            # A mean over fewer files would not be comparable with the set as recorded.
            for name in files[0].scores if len(files) == len(usable) else ():
                if curve := judges[name].curve(files):
                    figures[name].robustness[variant] = curve.auc()
        return figures

    def words(self, group: RecordingSet) -> dict[str, Figures]:
        judges, usable = self.judges(), group.recordings
        found: dict[str, dict[str, float]] = {name: {} for name in judges}
        seconds = 0.0
        for placement in self.plan.placements:
            files = self.score(group, usable, placement)
            if not files:
                return {}
            usable = [file.recording for file in files]
            if placement == BETWEEN_HISS:
                self.word_cuts += (file.cuts for file in files)
            seconds = min(seconds or float("inf"), sum(f.samples for f in files) / SAMPLE_RATE)
            for name in files[0].scores:
                found[name][placement] = judges[name].share_found(files)
        return {
            name: Figures(group.name, len(usable), seconds, words_found=found[name])
            for name in judges
        }

    def score(
        self, group: RecordingSet, recordings: Sequence[MarkedRecording], variant: str
    ) -> list[Scored]:
        sources = [source for source in self.plan.sources if can_score(source, variant)]
        cut = group is not self.plan.validation and variant not in SWEEP
        thresholds = {each.name: each.threshold for each in self.results.detectors if cut}
        files = []
        for recording in recordings:
            try:
                with warnings.catch_warnings(record=True) as warned:
                    warnings.simplefilter("always", ReadingWarning)
                    file = score_recording(recording, sources, variant, thresholds)
            except AmbiguousScoresError:
                raise
            except (StapesError, OSError) as error:
                self.results.skipped.append(describe(error))
            else:
                files.append(file)
                messages = {str(warning.message) for warning in warned}
                self.results.notes += sorted(messages.difference(self.results.notes))
                if self.sink:
                    self.sink(file, group.kind, variant)
            self.advance()
        return files
