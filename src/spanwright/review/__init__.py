"""Look a corpus over, and compare learners on it. Models are used only through their public API."""

from spanwright.review.check_choices import ChoiceFindings
from spanwright.review.checking import Findings, check
from spanwright.review.comparing import Comparison, compare

__all__ = ["ChoiceFindings", "Comparison", "Findings", "check", "compare"]
