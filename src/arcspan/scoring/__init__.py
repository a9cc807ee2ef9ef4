"""Scores of dependency trees, constituency trees, entities and confidences against the gold."""

from arcspan.scoring.brackets import matched_phrases, score_brackets
from arcspan.scoring.confidence import score_confidence
from arcspan.scoring.dependencies import score_dependencies
from arcspan.scoring.documents import score
from arcspan.scoring.entities import score_entities
from arcspan.scoring.report import Counts, Report

__all__ = [
    "Counts",
    "Report",
    "matched_phrases",
    "score",
    "score_brackets",
    "score_confidence",
    "score_dependencies",
    "score_entities",
]
