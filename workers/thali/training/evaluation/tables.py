"""An evaluation, and a comparison of two models, as plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from thali.training.evaluation.comparison import Comparison
from thali.training.evaluation.evaluate import Evaluation
from thali.training.evaluation.metrics import Figure, Quality
from thali_schema.words import Severity

Rows: TypeAlias = Sequence[Sequence[str]]
_LISTED_CHANGES = 50


def evaluation_lines(evaluation: Evaluation) -> list[str]:
    return paragraphs(
        quality_lines(evaluation.model, evaluation.overall),
        _groups(evaluation.language_from, evaluation.by_language),
        _groups("modalities", evaluation.by_modalities),
    )


def quality_lines(model: str, overall: Quality) -> list[str]:
    critical = overall.levels[Severity.CRITICAL].count
    summary = [
        ("macro-F1", shown_figure(overall.macro_f1)),
        ("accuracy", shown_figure(overall.accuracy)),
        ("calibration error", shown_figure(overall.calibration_error)),
        ("sent to review", shown_figure(overall.sent_to_review)),
        ("given no level", f"{overall.without_level:,}"),
        ("critical, missed and not reviewed", f"{overall.buried_critical:,} of {critical:,}"),
    ]
    levels = [("level", "count", "recall", "precision", "average precision")] + [
        (level, f"{q.count:,}", *map(shown_figure, (q.recall, q.precision, q.average_precision)))
        for level, q in overall.levels.items()
    ]
    confusion = [("label \\ given", *overall.confusion[Severity.LOW])] + [
        (level, *(f"{count:,}" for count in row.values()))
        for level, row in overall.confusion.items()
    ]
    calibration = [("confidence", "count", "right")] + [
        (f"{band.confidence:.2f}", f"{band.count:,}", f"{band.accuracy:.2f}")
        for band in overall.calibration
    ]
    title = f"{model} on {overall.count:,} labelled complaints, with 95% intervals"
    tables: list[Rows] = [summary, levels, confusion, calibration]
    return paragraphs([title], *map(table_lines, tables))


def comparison_lines(comparison: Comparison) -> list[str]:
    old, new, changes = comparison.old, comparison.new, comparison.changes
    heading = [
        f"{new} against {old} on {comparison.complaints:,} complaints: "
        f"{comparison.labelled:,} labelled, {comparison.critical:,} of them critical",
        *(
            f"{name} learnt from {count:,} of them, or from copies; "
            "for those, it must be right out of fold too"
            for name, count in comparison.answered_out_of_fold.items()
        ),
    ]
    figures = [("", old, new, "difference, with its 95% interval")] + [
        (name, f"{pair.old:.3f}", f"{pair.new:.3f}", shown_figure(pair.difference))
        for name, pair in comparison.figures.items()
    ]
    listed = [("complaint", "label", old, new)] + [
        (change.complaint_id, change.label or "-", change.old or "none", change.new or "none")
        for change in changes[:_LISTED_CHANGES]
    ]
    failed = [("plain case that it fails", new)] + [
        (name, level or "none") for name, level in comparison.failed_plain_cases.items()
    ]
    rest = "; --json lists them all" if len(changes) > _LISTED_CHANGES else ""
    return paragraphs(
        heading,
        table_lines(figures),
        [f"{len(changes):,} would change level{rest}", *table_lines(listed)],
        table_lines(failed),
        [f"{new}: {comparison.because}"],
    )


def shown_figure(figure: Figure | None) -> str:
    if figure is None:
        return "-"
    return "{:.3f} ({:.2f} to {:.2f})".format(figure.value, *figure.interval)


def _groups(title: str, groups: Mapping[str, Quality]) -> list[str]:
    rows = [[title, "count", "macro-F1", "accuracy", "critical recall", "review"]]
    for name, group in groups.items():
        figures = group.macro_f1, group.accuracy, group.levels[Severity.CRITICAL].recall
        review = f"{group.sent_to_review.value:.2f}"
        rows.append([name, f"{group.count:,}", *map(shown_figure, figures), review])
    return table_lines(rows)


def table_lines(rows: Rows) -> list[str]:
    """Aligns the columns. A table that has only its heading gives no lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows if len(rows) > 1]


def paragraphs(*blocks: Sequence[str]) -> list[str]:
    """Puts a blank line between the blocks that are not empty."""
    return [line for block in blocks if block for line in ("", *block)][1:]
