"""Scores of predicted labels and spans against gold ones."""

from spanwright.metrics.report import Counts, Report, class_report, span_report, tag_report

__all__ = ["Counts", "Report", "class_report", "span_report", "tag_report"]
