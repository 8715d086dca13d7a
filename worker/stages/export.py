"""Stores the results. They and the status `succeeded` are one transaction, so no partial result is ever served."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from care_core.schemas.config import TABLES
from care_core.service.accounts import quotas
from care_core.service.db.database import insert_all
from care_core.service.db.tables import Finding, Job, Result
from care_core.service.queue import work
from worker.stages.load import JobState


def run(state: JobState) -> None:
    lease, cleaned = state.lease, state.cleaned
    _save_files(state, Job(id=lease.id, token=lease.token))
    cleaned.report.embedded = state.embedded
    with lease.write() as (session, job):
        insert_all(session, Result, _results(state), job_id=job.id)
        insert_all(session, Finding, _findings(state), job_id=job.id)
        job.experts = list(cleaned.votes)
        job.report = cleaned.report.model_dump(mode="json") | {
            "options": state.config.model_dump(exclude=TABLES)
            | {"encoders": [encoder.name for encoder in state.encoders]},
            "device": str(state.compute),
            "seconds": state.reporter.seconds,
        }
        job.stored_bytes += quotas.size_of(job.report)
        work.finish(job, "succeeded")


def _save_files(state: JobState, job: Job) -> None:
    blobs, cleaned = state.lease.store.blobs, state.cleaned
    assert cleaned.model is not None
    preprocessing = {encoder.name: encoder.preprocessing for encoder in state.encoders}
    checksums = {encoder.name: encoder.checksum for encoder in state.encoders}
    counts = [item.count_after for item in cleaned.report.classes]
    with blobs.create(job.adapter_key) as stream:
        stream.write(cleaned.model.serialise(state.classes, preprocessing, counts, checksums, state.config.class_map))
    with blobs.create(job.probabilities_key) as stream:
        for page in cleaned.probabilities.pages():
            stream.write(page.cpu().numpy().astype("<f4").tobytes())


def _results(state: JobState) -> Iterator[dict[str, Any]]:
    cleaned, names = state.cleaned, [*state.classes, None]  # So that -1 is no label.
    ranks = np.argsort(np.argsort(-cleaned.priority, kind="stable"))
    votes = np.array(list(cleaned.votes.values()), dtype=int).reshape(-1, len(ranks)).T
    columns = state.options.columns["original"], cleaned.labels, cleaned.suggested, cleaned.confidence, ranks
    for position, (given, label, suggested, confidence, rank) in enumerate(
        zip(*map(np.ndarray.tolist, columns), strict=True)
    ):
        yield {
            "given": names[given],
            "label": names[label],
            "suggested_label": names[suggested],
            "confidence": confidence,
            "action": cleaned.actions[position],
            "rank": rank,
            "why": [votes[position].tolist(), [row for row in cleaned.neighbours[position].tolist() if row >= 0]],
        }


def _findings(state: JobState) -> Iterator[dict[str, Any]]:
    for finding in state.cleaned.findings:
        for row, score, related in zip(
            finding.rows.tolist(), finding.scores.tolist(), finding.related.tolist(), strict=True
        ):
            yield {
                "position": row,
                "kind": finding.kind,
                "score": round(score, 4),
                "related": None if related < 0 else related,
            }
