"""A finished job's results, in the format that the user's tools read."""

from care_core.datasets.exporting.base import Export
from care_core.datasets.writers import WRITERS
from care_core.schemas.reading import ExportName
from care_core.service.review.view import Results
from care_core.service.storage.downloads import Download


def export(results: Results, name: ExportName, changed_only: bool = False) -> Download:
    """Checks at once, and streams later."""
    dataset = results.dataset
    return Download(*WRITERS[name](Export(results, dataset.tables or [], changed_only)), revision=dataset.revision)
