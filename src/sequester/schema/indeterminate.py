"""The rules by which a result that is neither positive nor negative may be counted."""

from typing import Literal

IndeterminateRule = Literal["exclude", "positive", "negative", "wrong"]
INDETERMINATE_RULES: dict[IndeterminateRule, str] = {
    "exclude": "left out",
    "positive": "counted as positive",
    "negative": "counted as negative",
    "wrong": "counted as wrong",
}
"""Each with the words for it."""
