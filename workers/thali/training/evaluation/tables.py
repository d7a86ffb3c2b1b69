"""An evaluation as plain-text tables."""

from collections.abc import Mapping, Sequence

from thali.training.evaluation.evaluate import Evaluation
from thali.training.evaluation.metrics import Figure, Quality
from thali_schema.words import Severity


def report_lines(evaluation: Evaluation) -> list[str]:
    overall = evaluation.overall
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
        (
            level,
            f"{q.count:,}",
            shown_figure(q.recall),
            shown_figure(q.precision),
            shown_figure(q.average_precision),
        )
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
    tables: list[Sequence[Sequence[str]]] = [
        summary,
        levels,
        confusion,
        calibration,
        _groups(evaluation.language_from, evaluation.by_language),
        _groups("modalities", evaluation.by_modalities),
    ]
    title = f"{evaluation.model} on {overall.count:,} labelled complaints, with 95% intervals"
    return [title, *(line for rows in tables if len(rows) > 1 for line in ("", *table_lines(rows)))]


def shown_figure(figure: Figure | None) -> str:
    if figure is None:
        return "-"
    return "{:.3f} ({:.2f} to {:.2f})".format(figure.value, *figure.interval)


def _groups(title: str, groups: Mapping[str, Quality]) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = [
        (title, "count", "macro-F1", "accuracy", "critical recall", "review")
    ]
    for name, group in groups.items():
        figures = group.macro_f1, group.accuracy, group.levels[Severity.CRITICAL].recall
        review = f"{group.sent_to_review.value:.2f}"
        rows.append((name, f"{group.count:,}", *map(shown_figure, figures), review))
    return rows


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
