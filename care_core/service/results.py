"""A finished job's files, made from the store. Each function checks the job at once."""

from dataclasses import replace

from sqlalchemy.orm import Session

from care_core.datasets import formats
from care_core.datasets.exporting.base import Export
from care_core.reports import html
from care_core.reports import model_card as cards
from care_core.schemas.formats import ExportName
from care_core.schemas.report import Report
from care_core.schemas.review import GridQuery, ReviewItem, Selection
from care_core.service.datasets import datasets, images
from care_core.service.db.tables import Job
from care_core.service.jobs import jobs
from care_core.service.review import counts, grid
from care_core.service.review.view import Results
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store

THUMBNAIL_SIDE = 112


def labels(store: Store, job_id: str) -> Download:
    return replace(export(store, job_id, "csv"), media_type="text/csv")


def _current_report(session: Session, job: Job) -> Report:
    whole = Report.model_validate(job.report)
    counts.recount(session, job, whole)
    whole.skipped = datasets.skipped(session, job.dataset_id)
    whole.unmatched = datasets.unmatched(session, job.dataset_id)
    whole.notes = datasets.listed(session, job.dataset_id).notes
    return whole


def report(store: Store, job_id: str) -> Download:
    with store.db.snapshot() as session:
        job = jobs.succeeded(session, job_id)
        text = _current_report(session, job).model_dump_json(indent=2)
        revision = datasets.listed(session, job.dataset_id).revision
    return replace(Download.of_bytes(text.encode(), "report.json", "application/json"), revision=revision)


def report_page(store: Store, job_id: str) -> Download:
    with store.db.snapshot() as session:
        job = jobs.succeeded(session, job_id)
        whole, dataset = _current_report(session, job), datasets.listed(session, job.dataset_id)

    def examples(selection: Selection, limit: int) -> list[tuple[ReviewItem, bytes]]:
        items = grid.page(store, job_id, GridQuery(**dict(selection), limit=limit)).items
        thumbnails = images.thumbnails(store, dataset.id, [item.position for item in items], THUMBNAIL_SIDE)
        return list(zip(items, thumbnails, strict=True))

    page = html.render(whole, jobs.frequencies(store, job_id), dataset.name, examples)
    return replace(Download.of_bytes(page, "report.html", "text/html"), revision=dataset.revision)


def adapter(store: Store, job_id: str) -> Download:
    with store.db.read() as session:
        return Download.of_blob(store, jobs.with_model(session, job_id).adapter_key, "adapter.safetensors")


def model_card(store: Store, job_id: str) -> Download:
    """From the report as the job left it, which is what the model learnt from."""
    with store.db.read() as session:
        report = Report.model_validate((job := jobs.with_model(session, job_id)).report)
    dataset = datasets.state(store, job.dataset_id)
    source = f"version {dataset.version} of {cards.as_text(dataset.name)}"
    text = cards.render(report, f"CARE trained it on {source}, in job `{job.id}` of {job.created_at:%Y-%m-%d}.")
    return Download.of_bytes(text.encode(), "model-card.md", "text/markdown")


def export(store: Store, job_id: str, name: ExportName, changed_only: bool = False) -> Download:
    results = Results(store, job_id)
    file = formats.write(name, Export(results, results.dataset.tables, changed_only, results.dataset.version > 1))
    return Download(*file, revision=results.dataset.revision)


FILES = {"labels.csv": labels, "report.json": report, "adapter.safetensors": adapter, "report.html": report_page}
