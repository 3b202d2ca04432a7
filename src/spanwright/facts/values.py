"""Dates, times, amounts and addresses. The code is lower down, where `rules` can reach it."""

from spanwright.values import LABELS, Value, find_values

__all__ = ["LABELS", "Value", "find_values"]
