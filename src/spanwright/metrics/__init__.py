"""Scores of predicted labels and spans against gold ones, and seqeval's functions."""

from spanwright.metrics.entities import get_entities
from spanwright.metrics.entity_scores import (
    UndefinedMetricWarning,
    classification_report,
    f1_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from spanwright.metrics.readings import BILOU, IOB1, IOB2, IOBES, IOE1, IOE2
from spanwright.metrics.report import Counts, Report, class_report, span_report, tag_report
from spanwright.metrics.token_scores import accuracy_score, performance_measure

__all__ = [
    "BILOU", "IOB1", "IOB2", "IOBES", "IOE1", "IOE2", "Counts", "Report", "UndefinedMetricWarning",
    "accuracy_score", "class_report", "classification_report", "f1_score", "get_entities",
    "performance_measure", "precision_recall_fscore_support", "precision_score", "recall_score",
    "span_report", "tag_report",
]  # fmt: skip
