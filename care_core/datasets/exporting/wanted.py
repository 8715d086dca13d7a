"""The images for which one more label is worth most."""

from heapq import nsmallest

from care_core.datasets.exporting.base import Export
from care_core.datasets.tables.rows import Row

LEAST_DOUBT, MOST_WANTED = 0.01, 100_000


def wanted(export: Export) -> list[Row]:
    """The likeliest to be wrong first, without those that a person has decided on or that are better dropped."""
    rows = (row for page in export.pages() for row in page if not row.decision and row.action != "drop")
    doubtful = (row for row in rows if row.suggested_label and 1 - row.confidence >= LEAST_DOUBT)
    return nsmallest(MOST_WANTED, doubtful, key=lambda row: (row.confidence, row.position))
