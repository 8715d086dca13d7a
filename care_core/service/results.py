"""A finished job's files, made from the store. Each function checks the job at once."""

from care_core.datasets import formats
from care_core.datasets.exporting.base import Export
from care_core.datasets.tables import labels_csv
from care_core.reports import html
from care_core.reports import model_card as cards
from care_core.schemas.formats import ExportName
from care_core.schemas.report import Report
from care_core.schemas.review import ReviewItem, Selection
from care_core.service.datasets import datasets, images
from care_core.service.jobs import jobs
from care_core.service.review import grid
from care_core.service.review.view import Results
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store

THUMBNAIL_SIDE = 112


def labels(store: Store, job_id: str) -> Download:
    results = Results(store, job_id)
    revision = results.dataset.revision
    return Download("labels.csv", "text/csv", lambda: labels_csv.write(results.pages()), revision=revision)


def whole_report(store: Store, job_id: str) -> Report:
    with store.db.read() as session:
        job = jobs.succeeded(session, job_id)
        whole = Report.model_validate(job.report)
        whole.skipped = datasets.skipped(session, job.dataset_id)
        whole.unmatched = datasets.unmatched(session, job.dataset_id)
        whole.notes = datasets.listed(session, job.dataset_id).notes
    return whole


def report(store: Store, job_id: str) -> Download:
    text = whole_report(store, job_id).model_dump_json(indent=2)
    return Download.of_bytes(text.encode(), "report.json", "application/json")


def report_page(store: Store, job_id: str) -> Download:
    whole, dataset = whole_report(store, job_id), datasets.state(store, jobs.describe(store, job_id).dataset_id)

    def examples(selection: Selection, limit: int) -> list[tuple[ReviewItem, bytes]]:
        items = grid.page(store, job_id, selection, limit).items
        thumbnails = images.thumbnails(store, dataset.id, [item.position for item in items], THUMBNAIL_SIDE)
        return list(zip(items, thumbnails, strict=True))

    page = html.render(whole, jobs.frequencies(store, job_id), dataset.name, examples)
    return Download.of_bytes(page, "report.html", "text/html")


def adapter(store: Store, job_id: str) -> Download:
    with store.db.read() as session:
        return Download.of_blob(store, jobs.succeeded(session, job_id).adapter_key, "adapter.safetensors")


def model_card(store: Store, job_id: str) -> Download:
    report, job = whole_report(store, job_id), jobs.describe(store, job_id)
    dataset = datasets.state(store, job.dataset_id)
    source = f"version {dataset.version} of {cards.as_text(dataset.name)}"
    text = cards.render(report, f"CARE trained it on {source}, in job `{job.id}` of {job.created_at:%Y-%m-%d}.")
    return Download.of_bytes(text.encode(), "model-card.md", "text/markdown")


def export(store: Store, job_id: str, name: ExportName, changed_only: bool = False) -> Download:
    results = Results(store, job_id)
    file = formats.write(name, Export(results, results.dataset.tables, changed_only))
    return Download(*file, revision=results.dataset.revision)


FILES = (labels, report, adapter, report_page)
