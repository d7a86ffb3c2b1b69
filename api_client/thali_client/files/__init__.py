"""Reads complaints from CSV, TSV, JSON Lines and workbooks, one row at a time."""

from thali_client.files.options import ReadOptions
from thali_client.files.rows import Refusal, Row
from thali_client.files.sheet import Sheet

__all__ = ["ReadOptions", "Refusal", "Row", "Sheet"]
