"""Scores of predicted labels and spans against gold ones."""

from spanwright.metrics.report import Counts, Report, span_report, tag_report

__all__ = ["Counts", "Report", "span_report", "tag_report"]
