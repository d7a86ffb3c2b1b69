"""The training report: its stored form, its plain text and its HTML page."""

import sys
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel

from thali.fusion.trained.rule import TrainedRule
from thali.training.evaluation.metrics import Figure, Quality
from thali.training.evaluation.tables import (
    Rows,
    paragraphs,
    quality_lines,
    shown_figure,
    table_lines,
)
from thali_schema.words import LEVELS, Modality, Severity

REPORT_FILE = "report.json"
_LISTED_FIELDS = 10


class Score(BaseModel):
    count: int
    macro_f1: Figure
    log_loss: float
    critical_recall: float | None
    average_precision: dict[Severity, float | None]


class TrainingReport(BaseModel):
    """Every figure is out of fold."""

    verdict: str = ""  # in plain words; reports of earlier releases have none
    model: str
    encoders: dict[Modality, str]
    labels: dict[Severity, int]
    split: str
    seed: int
    strategy: str
    parts: list[str]
    decision: TrainedRule
    left_out: dict[str, str]  # field → why
    notes: list[str]
    quality: Quality
    strategies: dict[str, Score]
    alone: dict[str, Score]  # each modality's own head, and the default model
    without: dict[Modality, Score]
    metadata_shuffled: Score | None
    influence: dict[Modality, float]  # the mean over a sample of the complaints
    field_effects: dict[str, float]  # how far the metadata's probabilities move without a field


def summary(report: TrainingReport) -> Rows:
    parts = f" of {' and '.join(report.parts)}" if report.parts else ""
    rule, numbers = "thresholds", zip(LEVELS[1:], report.decision.thresholds, strict=True)
    if report.decision.weights:
        rule, numbers = "weights", zip(LEVELS, report.decision.weights, strict=True)
    return [
        ("strategy", report.strategy + parts),
        ("labels", ", ".join(f"{count:,} {level}" for level, count in report.labels.items())),
        ("tested by", f"{report.split}; seed {report.seed}"),
        (rule, ", ".join(f"{level} {number:g}" for level, number in numbers)),
        *((f"{modality} encoder", source) for modality, source in report.encoders.items()),
        ("influence", ", ".join(f"{m} {share:.0%}" for m, share in report.influence.items())),
    ]


def warnings(report: TrainingReport) -> list[str]:
    fields = report.left_out.items()
    return [*(f"The field '{name}' is left out: {why}." for name, why in fields), *report.notes]


def ablations(report: TrainingReport) -> dict[str, Score]:
    """The chosen strategy, whole and then with a modality missing or wrong."""
    scores = {"nothing missing": report.strategies[report.strategy]}
    scores |= {f"{modality} missing": score for modality, score in report.without.items()}
    if report.metadata_shuffled:
        scores["metadata shuffled"] = report.metadata_shuffled
    return scores


def score_rows(title: str, scores: Mapping[str, Score]) -> Rows:
    head = (title, "count", "macro-F1", "log loss", "critical recall", *(f"AP {x}" for x in LEVELS))
    rows = [head]
    for name, score in scores.items():
        figures = score.log_loss, score.critical_recall, *score.average_precision.values()
        cells = ("-" if figure is None else f"{figure:.3f}" for figure in figures)
        rows.append((name, f"{score.count:,}", shown_figure(score.macro_f1), *cells))
    return rows


def field_rows(report: TrainingReport) -> Rows:
    effects = list(report.field_effects.items())[:_LISTED_FIELDS]
    head = ("field", "moves the metadata's own answer by")
    return [head, *((name, f"{effect:.1%}") for name, effect in effects)]


def report_lines(report: TrainingReport) -> list[str]:
    return paragraphs(
        [report.verdict] if report.verdict else [],
        warnings(report),
        table_lines(summary(report)),
        table_lines(score_rows("strategy", report.strategies | report.alone)),
        table_lines(score_rows(report.strategy, ablations(report))),
        table_lines(field_rows(report)),
        quality_lines(f"{report.model}, out of fold,", report.quality),
    )


def report_page(report: TrainingReport) -> str:
    """The page loads nothing and runs nothing."""
    source = Path(__file__).with_name("report_page.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(source).render(report=report, text=sys.modules[__name__])
