"""Stores the results. They and the status `succeeded` are one transaction, so no partial result is ever served."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from care_core.service.accounts import quotas
from care_core.service.db.database import insert_all
from care_core.service.db.tables import Finding, Job, Result
from care_core.service.queue import work
from worker.stages.state import JobState


def run(state: JobState) -> None:
    lease = state.lease
    _save_files(state, Job(id=lease.id, token=lease.token))
    with lease.write() as (session, job):
        insert_all(session, Result, _results(state), job_id=job.id)
        insert_all(session, Finding, _findings(state), job_id=job.id)
        job.experts, job.known_classes = list(state.cleaned.estimate.votes), len(state.class_map.names)
        job.report = state.report.model_dump(mode="json") | {"seconds": state.reporter.seconds}
        job.stored_bytes += quotas.size_of(job.report)
        work.finish(job, "succeeded")


def _save_files(state: JobState, job: Job) -> None:
    blobs, classes = state.lease.store.blobs, state.class_map.classes
    preprocessing = {encoder.name: encoder.preprocessing for encoder in state.encoders}
    checksums = {encoder.name: encoder.checksum for encoder in state.encoders}
    counts = [item.count_after for item in state.report.classes]
    with blobs.create(job.adapter_key) as stream:
        stream.write(state.model.serialise(classes, preprocessing, counts, checksums, state.config.class_map))
    with blobs.create(job.probabilities_key) as stream:
        for page in state.cleaned.estimate.probabilities.pages():
            stream.write(page.cpu().numpy().astype("<f4").tobytes())


def _results(state: JobState) -> Iterator[dict[str, Any]]:
    audited, class_map, recommended = state.audited, state.class_map, state.audited.recommendation
    given_ids: dict[str | None, int] = {name: class_id for class_id, name in enumerate(class_map.names)}
    ids = [*(class_map.members[name][0] for name in class_map.classes), None]  # So that -1 is no label.
    ranks = np.argsort(np.argsort(-audited.priority, kind="stable"))
    votes = np.array([vote.cpu().numpy() for vote in state.cleaned.estimate.votes.values()]).reshape(-1, len(ranks)).T
    columns = recommended.labels, recommended.suggested, recommended.confidence, recommended.actions, ranks
    for position, (label, suggested, confidence, action, rank) in enumerate(
        zip(*(one.tolist() for one in columns), strict=True)
    ):
        yield {
            "given_id": given_ids.get(state.items[position].label),
            "label_id": ids[label],
            "suggested_id": ids[suggested],
            "confidence": confidence,
            "action": action,
            "rank": rank,
            "why": [votes[position].tolist(), [row for row in audited.neighbours[position].tolist() if row >= 0]],
        }


def _findings(state: JobState) -> Iterator[dict[str, Any]]:
    for finding in state.audited.findings:
        for row, score, related in zip(
            finding.rows.tolist(), finding.scores.tolist(), finding.related.tolist(), strict=True
        ):
            yield {
                "position": row,
                "kind": finding.kind,
                "score": round(score, 4),
                "related": None if related < 0 else related,
            }
