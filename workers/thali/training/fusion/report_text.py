"""A training report, and a comparison of two models, as tables."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from thali.training.evaluation.comparison import Comparison
from thali.training.evaluation.evaluate import Evaluation
from thali.training.evaluation.tables import report_lines, shown_figure, table_lines
from thali.training.fusion.report import Findings, Score
from thali_schema.words import LEVELS

Rows: TypeAlias = list[Sequence[str]]
_LISTED_CHANGES = 50
_LISTED_FIELDS = 10


def summary(findings: Findings) -> Rows:
    parts = f" of {' and '.join(findings.parts)}" if findings.parts else ""
    thresholds = zip(LEVELS[1:], findings.decision.thresholds, strict=True)
    return [
        ("strategy", findings.strategy + parts),
        ("labels", ", ".join(f"{count:,} {level}" for level, count in findings.labels.items())),
        ("tested by", f"{findings.split}; seed {findings.seed}"),
        ("thresholds", ", ".join(f"{level} {chance:g}" for level, chance in thresholds)),
        *((f"{modality} encoder", source) for modality, source in findings.encoders.items()),
        ("influence", ", ".join(f"{m} {share:.0%}" for m, share in findings.influence.items())),
    ]


def warnings(findings: Findings) -> list[str]:
    fields = findings.left_out.items()
    return [*(f"The field '{name}' is left out: {why}." for name, why in fields), *findings.notes]


def with_gaps(findings: Findings) -> dict[str, Score]:
    """The chosen strategy, whole and then with a modality missing or wrong."""
    scores = {"nothing missing": findings.strategies[findings.strategy]}
    scores |= {f"{modality} missing": score for modality, score in findings.without.items()}
    if findings.metadata_shuffled:
        scores["metadata shuffled"] = findings.metadata_shuffled
    return scores


def score_rows(title: str, scores: Mapping[str, Score]) -> Rows:
    head = (title, "count", "macro-F1", "log loss", "critical recall", *(f"AP {x}" for x in LEVELS))
    rows: Rows = [head]
    for name, score in scores.items():
        figures = score.log_loss, score.critical_recall, *score.average_precision.values()
        cells = ("-" if figure is None else f"{figure:.3f}" for figure in figures)
        rows.append((name, f"{score.count:,}", shown_figure(score.macro_f1), *cells))
    return rows


def field_rows(findings: Findings) -> Rows:
    effects = list(findings.field_effects.items())[:_LISTED_FIELDS]
    head = ("field", "moves the metadata's own answer by")
    return [head, *((name, f"{effect:.1%}") for name, effect in effects)]


def findings_lines(findings: Findings) -> list[str]:
    evaluation = Evaluation(
        model=f"{findings.model}, out of fold,",
        overall=findings.quality,
        language_from="script",
        by_language={},
        by_modalities={},
    )
    tables = (
        summary(findings),
        score_rows("strategy", findings.strategies | findings.alone),
        score_rows(findings.strategy, with_gaps(findings)),
        field_rows(findings),
    )
    return _joined(
        warnings(findings),
        *(table_lines(rows) for rows in tables if len(rows) > 1),
        report_lines(evaluation),
    )


def comparison_lines(comparison: Comparison) -> list[str]:
    old, new, changes = comparison.old, comparison.new, comparison.changes
    heading = [
        f"{new} against {old} on {comparison.complaints:,} complaints: "
        f"{comparison.labelled:,} labelled, {comparison.critical:,} of them critical",
        *(
            f"{name} learnt from {count:,} of them; for those, its out-of-fold answers count"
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
    rest = "; --json lists them all" if len(changes) > _LISTED_CHANGES else ""
    return _joined(
        heading,
        table_lines(figures) if comparison.figures else [],
        [f"{len(changes):,} would change level{rest}", *(table_lines(listed) if changes else [])],
        [f"{new}: {comparison.because}"],
    )


def _joined(*blocks: Sequence[str]) -> list[str]:
    return [line for block in blocks if block for line in ("", *block)][1:]
