"""Measures how alike strings are."""

import unicodedata
from typing import Any

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def similarity(text: str, other: str, ignore_case: bool = False) -> dict[str, Any]:
    processor = folded if ignore_case else None
    return {
        "score": Levenshtein.normalized_similarity(text, other, processor=processor),
        "distance": Levenshtein.distance(text, other, processor=processor),
    }


def closest(text: str, choices: list[str], limit: int = 5, min_score: float = 0.6) -> dict[str, Any]:
    found = process.extract(
        text, choices, scorer=fuzz.WRatio, processor=folded, limit=limit, score_cutoff=min_score * 100
    )
    return {
        "data": [{"text": choice, "score": round(score / 100, 4), "index": i} for choice, score, i in found]
    }
