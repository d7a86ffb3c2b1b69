"""A training report as one HTML page, which loads nothing and runs nothing."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from thali.training.fusion import report_text as text
from thali.training.fusion.report import Findings


def findings_page(findings: Findings) -> str:
    source = Path(__file__).with_name("report_page.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(source).render(findings=findings, text=text)
