"""The tables that present an evaluation. Each names its protocol."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from stapes.degradations import SWEEP
from stapes.evaluation.detectors.interface import COLD_PROTOCOL
from stapes.evaluation.measures.bootstrap import Estimate
from stapes.evaluation.report.results import Delays, DetectorResult, Figures, Results
from stapes.evaluation.sets.words import BETWEEN_HISS, PLACEMENTS
from stapes.evaluation.tables import Table

ABSENT = "-"
WINDOWS = "Window AUC: complete 200 ms windows."
INTERVALS = "In brackets: 95% bootstrap intervals over files."
SEGMENTS = "Our segments are detect's, and silero's are get_speech_timestamps'."

_LABELS_SHOWN = 5
_DECIMAL, _SHARE, _RATE, _MILLISECONDS = ".3f", ".1%", ".0f", ".0f"


@dataclass(frozen=True)
class _Column:
    """A figure for every detector. ``sign`` is 1 where more is better and -1 where less is."""

    title: str
    values: Sequence[Estimate | float | None]
    style: str = _DECIMAL
    sign: int = 1
    intervals: bool = False

    def cell(self, row: int) -> str:
        return show(self.values[row], self.style, self.intervals)

    def number(self, row: int) -> float | None:
        value = self.values[row]
        return value.value if isinstance(value, Estimate) else value


def summary_tables(results: Results) -> list[Table]:
    """Every table that has something to show. Scores that used later audio have their own."""
    tables = [table for group in results.by_causality() for table in _tables(_View(results, group))]
    tables.append(_sets(results))
    return [table for table in tables if table.rows and len(table.header) > table.keys]


def _protocol(detector: DetectorResult) -> str:
    if detector.causal:
        return "Protocol: causal 10 ms frames."
    return "Not causal: these scores used later audio. Protocol: 10 ms frames."


def _tables(view: "_View") -> list[Table]:
    at = f"Threshold: {view.threshold}."
    return [
        view.table("In brief", f"{SEGMENTS} {at}", view.brief(), protocol=False),
        view.table(
            "Accuracy",
            f"{WINDOWS} Frames are pooled over the files of a set, and a column that "
            f"names no set is a plain mean over the sets. {INTERVALS}",
            view.accuracy(),
        ),
        view.table(
            "Operating points",
            f"Recall and false positives are means over the sets. {at} {INTERVALS}",
            view.operating_points(),
        ),
        view.table(
            f"Frame AUC less that of {view.results.baseline}",
            "In brackets: paired 95% bootstrap intervals over files.",
            view.differences(),
        ),
        view.table(
            "Segments",
            f"{SEGMENTS} False time is a share of the time with no speech. An error is the median "
            "distance from a labelled boundary to a segment's, and a delay the median wait for a "
            "stream's event. A column that names no set is a plain mean over the sets. "
            f"{at} {INTERVALS}",
            view.segments(),
            protocol=False,
        ),
        view.table(
            "Audio with no speech",
            f"The share of frames flagged, and the segments an hour. {at}",
            view.false_alarms(),
        ),
        view.table(
            "Lag of the scores in ms",
            f"From a labelled edge to the first frame that agrees, plus one feed, before "
            f"any segmenter. Edges that are never followed are left out. {at}",
            view.delays(),
        ),
        view.table("Words found in other placements", at, view.words(), protocol=False),
        view.table(
            "Robustness",
            "Mean frame AUC, and its change when the audio is degraded.",
            view.robustness(),
        ),
        view.breakdown("Condition", lambda figures: figures.conditions),
        view.breakdown("Language", lambda figures: figures.languages),
        view.losses(),
    ]


def set_table(results: Results, detectors: Sequence[DetectorResult], index: int) -> Table:
    """The detectors' ranking measures on the set at an index, each with its interval."""
    view = _View(results, detectors)
    group = view.by_set[index]
    columns = (
        _Column(title, [getattr(figures, name) for figures in group], style, intervals=True)
        for title, name, style in (
            ("Frame AUC", "auc", _DECIMAL),
            ("Window AUC", "window_auc", _DECIMAL),
            ("Best frame F1", "best_f1", _DECIMAL),
            ("FPR at 95% recall", "fpr_at_95_recall", _SHARE),
        )
    )
    return view.table(group[0].name, f"{WINDOWS} {INTERVALS}", columns)


def threshold_table(detector: DetectorResult) -> Table:
    """What each threshold would give on each set."""
    sets = [figures for figures in detector.sets if figures.thresholds]
    header, columns = ["Threshold"], [[f"{p.threshold:.4g}" for p in sets[0].thresholds]]
    for figures in sets:
        if figures.recall:
            header.append(f"{figures.name} recall")
            columns.append([show(point.recall, _SHARE) for point in figures.thresholds])
        if figures.flagged:
            header.append(f"{figures.name} false positives")
            columns.append([show(p.false_positive_rate, _SHARE) for p in figures.thresholds])
    caption = f"{_protocol(detector)} Scores: {detector.protocol}."
    return Table(detector.name, caption, header, list(zip(*columns, strict=True)))


class _View:
    def __init__(self, results: Results, detectors: Sequence[DetectorResult]) -> None:
        self.results, self.detectors = results, detectors
        self.causal = detectors[0].causal
        # One entry for each set, holding every detector's figures on it.
        self.by_set = list(zip(*(detector.sets for detector in self.detectors), strict=True))
        self.ranked = [group for group in self.by_set if group[0].auc]
        self.means = [detector.mean for detector in self.detectors if detector.mean]
        self.auc_title = "Mean AUC" if len(self.ranked) > 1 else "Frame AUC"
        declared = results.threshold_source == "declared"
        self.threshold = (
            f"{self.detectors[0].threshold:g}" if declared else results.threshold_source
        )

    def table(
        self, title: str, caption: str, columns: Iterator[_Column], protocol: bool = True
    ) -> Table:
        """Segments are cut with hindsight, so their tables claim no causal ``protocol``."""
        shown = [column for column in columns if any(v is not None for v in column.values)]
        rows = [
            [detector.name, detector.protocol, *(column.cell(row) for column in shown)]
            for row, detector in enumerate(self.detectors)
            if any(column.values[row] is not None for column in shown)
        ]
        header = ["Detector", "Scores", *(column.title for column in shown)]
        if self.causal and not protocol:
            return Table(title, caption, header[:1] + header[2:], [r[:1] + r[2:] for r in rows])
        return self._marked(title, caption, header, rows)

    def _marked(self, title: str, caption: str, header: list[str], rows: list[list[str]]) -> Table:
        title = title if self.causal else f"{title}, with later audio"
        return Table(title, f"{_protocol(self.detectors[0])} {caption}", header, rows, 2)

    def brief(self) -> Iterator[_Column]:
        found = self.detectors
        yield _Column(self.auc_title, [mean.auc for mean in self.means])
        yield _Column("Labelled speech kept", [mean.speech_kept for mean in self.means], _SHARE)
        yield _Column("False segments", [each.false_segments for each in found], "d", -1)
        yield _Column("Single words found", [each.single_words_found for each in found], _SHARE)
        trades = [each.at_97_of_words for each in found]
        counts = [trade.false_segments if trade else None for trade in trades]
        yield _Column("False segments at 97% of words", counts, "d", -1)

    def accuracy(self) -> Iterator[_Column]:
        several = len(self.ranked) > 1
        for group in self.ranked if several else ():
            yield _Column(f"{group[0].name} AUC", [figures.auc for figures in group])
        yield _Column(self.auc_title, [mean.auc for mean in self.means], intervals=True)
        yield _Column("Window AUC", [mean.window_auc for mean in self.means])
        yield _Column("Best frame F1", [mean.best_f1 for mean in self.means])
        rates = [mean.fpr_at_95_recall for mean in self.means]
        yield _Column("FPR at 95% recall", rates, _SHARE, -1)

    def operating_points(self) -> Iterator[_Column]:
        if self.results.threshold_source != "declared":
            yield _Column("Threshold", [each.threshold for each in self.detectors], ".4g", 0)
        yield _Column("Recall", [mean.recall for mean in self.means], intervals=True)
        yield _Column("False positives", [mean.flagged for mean in self.means], _SHARE, -1, True)
        for group in self.by_set:
            if group[0].recall and not group[0].auc:
                recalls = [figures.recall for figures in group]
                yield _Column(f"{group[0].name} recall", recalls, intervals=True)

    def differences(self) -> Iterator[_Column]:
        for group in [*self.ranked, self.means] if len(self.ranked) > 1 else self.ranked:
            values = [figures.differences.get("auc") for figures in group]
            yield _Column(group[0].name, values, "+z.3f", intervals=True)

    def segments(self) -> Iterator[_Column]:
        several = len(self.ranked) > 1
        for group in self.ranked if several else ():
            yield _Column(f"{group[0].name} Segment F1", [figures.segment_f1 for figures in group])
        yield _Column("Segment F1", [mean.segment_f1 for mean in self.means], intervals=True)
        yield _Column("False time", [mean.false_time for mean in self.means], _SHARE, -1)
        starts, ends = [m.start_error_ms for m in self.means], [m.end_error_ms for m in self.means]
        yield _Column("Start error, ms", starts, _MILLISECONDS, -1)
        yield _Column("End error, ms", ends, _MILLISECONDS, -1)
        for group in self.by_set:
            name = group[0].name
            if not group[0].auc:
                yield _Column(f"{name} speech kept", [each.speech_kept for each in group], _SHARE)
            for edge in ("start", "end"):
                delays = [getattr(figures, f"{edge}_delay_ms") for figures in group]
                yield _Column(f"{name} {edge} delay, ms", delays, _MILLISECONDS, -1)

    def false_alarms(self) -> Iterator[_Column]:
        for group in self.by_set:
            if group[0].false_segments_per_hour:
                name, rates = group[0].name, [figures.false_segments_per_hour for figures in group]
                yield _Column(f"{name} flagged", [figures.flagged for figures in group], _SHARE, -1)
                yield _Column(f"{name} segments/h", rates, _RATE, -1)

    def delays(self) -> Iterator[_Column]:
        for group in self.ranked:
            for edge in ("onset", "offset"):
                found: list[Delays | None] = [getattr(figures, edge) for figures in group]
                title = f"{group[0].name} {edge}"
                medians = [delays.median_ms if delays else None for delays in found]
                yield _Column(f"{title} median", medians, _MILLISECONDS, -1)
                yield _Column("p95", [d.p95_ms if d else None for d in found], _MILLISECONDS, 0)

    def words(self) -> Iterator[_Column]:
        for group in self.by_set:
            for placement in (name for name in PLACEMENTS if name != BETWEEN_HISS):
                shares = [figures.words_found.get(placement) for figures in group]
                yield _Column(f"{group[0].name} {placement}", shares, _SHARE)

    def robustness(self) -> Iterator[_Column]:
        yield _Column("As recorded", [mean.auc if mean.robustness else None for mean in self.means])
        for variant in SWEEP:
            changes = [
                mean.robustness[variant] - mean.auc.value
                if mean.auc and variant in mean.robustness
                else None
                for mean in self.means
            ]
            yield _Column(variant, changes, "+z.3f")

    def breakdown(self, title: str, parts: Callable[[Figures], list[Figures]]) -> Table:
        rows = []
        for group in self.ranked:
            for part in zip(*map(parts, group), strict=True):
                sizes = [str(part[0].files), show(part[0].speakers, "d")]
                aucs = [show(figures.auc, _DECIMAL, intervals=True) for figures in part]
                rows.append([group[0].name, part[0].name, *sizes, *aucs])
        names = [f"{detector.name} ({detector.protocol})" for detector in self.detectors]
        header = ["Set", title, "Files", "Speakers", *names]
        return self._marked(f"Frame AUC by {title.lower()}", INTERVALS, header, rows)

    def losses(self) -> Table:
        """Where another maker's detector, as its users run it, beats the first of ours."""
        first = self.detectors[0]
        rivals = [
            row
            for row, detector in enumerate(self.detectors)
            if self.causal
            and first.ours
            and not detector.ours
            and detector.protocol != COLD_PROTOCOL
        ]
        degraded = (
            _Column(f"AUC, {variant}", [mean.robustness.get(variant) for mean in self.means])
            for variant in SWEEP
        )
        rows: list[list[str]] = []
        for column in (
            *(*self.brief(), *self.accuracy(), *self.operating_points(), *self.segments()),
            *(*self.false_alarms(), *self.delays(), *self.words(), *degraded),
        ):
            if not column.values or (ours := column.number(0)) is None:
                continue
            leads = {
                row: column.sign * (theirs - ours)
                for row in rivals
                if (theirs := column.number(row)) is not None
                and format(theirs, column.style) != format(ours, column.style)
            }
            better = [
                f"{self.detectors[row].name} {show(column.number(row), column.style)}"
                for row in sorted(leads, key=lambda row: -leads[row])
                if leads[row] > 0
            ]
            if better and column.title not in (row[0] for row in rows):
                rows.append([column.title, ", ".join(better), show(ours, column.style)])
        caption = (
            "Each measure above on which another detector does better, by any margin and under "
            "that table's protocol. One that flags more audio gains recall, words and onset lag "
            "at the cost of false alarms."
        )
        return Table(
            f"Where {first.name} loses", caption, ["Measure", "Better", first.name], rows, 2
        )


def _sets(results: Results) -> Table:
    rows = [
        [
            *(figures.name, figures.kind or "", str(figures.files)),
            *(f"{figures.seconds / 60:.1f}", show(figures.speech_share, _SHARE)),
            _some_of(list(figures.speech_labels)),
        ]
        for figures in results.detectors[0].sets
    ]
    caption = f"Files left out: {len(results.skipped)}."
    return Table(
        "Sets",
        caption,
        ["Set", "Kind", "Files", "Minutes", "Speech", "Labels taken for speech"],
        rows,
        2,
    )


def _some_of(labels: Sequence[str]) -> str:
    shown = [label[:20] + "..." * (len(label) > 20) or "(none)" for label in labels[:_LABELS_SHOWN]]
    more = len(labels) - len(shown)
    return ", ".join(shown) + f" and {more} more" * bool(more) or ABSENT


def show(value: Estimate | float | None, style: str, intervals: bool = False) -> str:
    if value is None:
        return ABSENT
    if not isinstance(value, Estimate):
        return format(value, style)
    if intervals and (interval := value.interval):
        return f"{value.value:{style}} ({interval[0]:{style}}, {interval[1]:{style}})"
    return format(value.value, style)
