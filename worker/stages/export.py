"""Stores the results. They and the status `succeeded` are one transaction, so no partial result is ever served."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from care_core.audit import base as audit
from care_core.audit.running import own_word
from care_core.cleaning.actions import Recommendation
from care_core.schemas.review import Novelty
from care_core.service.accounts import quotas
from care_core.service.db.database import insert_all
from care_core.service.db.tables import Finding, Job, Result, TagResult
from care_core.service.queue import work
from care_core.tensors.matrices import Probabilities
from worker.stages.state import JobState

LIKELIEST = 5  # Classes of each item that the review offers.


def run(state: JobState) -> None:
    recommended, probabilities = own_word(state.cleaned, state.audited, state.config)
    doubted = (recommended.actions != "keep") & (state.audited.priority >= 0)  # Below 0, a person has decided.
    results = _results(state, recommended, probabilities, novelties(state, doubted))
    save_files(state, state.model.serialise(state.origin()), probabilities.pages())
    finish(state, results, state.audited.findings, list(state.cleaned.estimate.votes))


def novelties(state: JobState, doubted: NDArray[Any]) -> list[Novelty | None]:
    """What is new about each item since the previous version's job. The report gets the comparison with that."""
    if not state.previous:
        return [None] * len(state.items)
    state.report.comparison, found = state.previous.compare([item.label for item in state.items], doubted.tolist())
    return found


def run_alone(state: JobState) -> None:
    """For a dataset without labels."""
    audited = state.audited_alone
    fresh = novelties(state, audited.actions != "keep")
    columns = audited.actions.tolist(), ranks_of(audited.priority).tolist(), audited.neighbours.tolist(), fresh
    results = (
        {
            "confidence": 0,
            "action": action,
            "rank": rank,
            "why": [[], [row for row in near if row >= 0], []],
            "novelty": new,
        }
        for action, rank, near, new in zip(*columns, strict=True)
    )
    finish(state, results, audited.findings, [])


def finish(
    state: JobState,
    results: Iterator[dict[str, Any]],
    findings: list[audit.Finding],
    experts: list[str],
    tags: Iterable[dict[str, Any]] = (),
) -> None:
    with state.lease.write() as (session, job):
        insert_all(session, Result, results, job_id=job.id)
        insert_all(session, Finding, _findings(findings), job_id=job.id)
        insert_all(session, TagResult, tags, job_id=job.id)
        job.experts = experts
        job.report = state.report.model_dump(mode="json") | {"seconds": state.reporter.seconds}
        job.stored_bytes += quotas.size_of(job.report)
        work.finish(job, "succeeded")


def ranks_of(priority: NDArray[Any]) -> NDArray[Any]:
    return np.argsort(np.argsort(-priority, kind="stable"))


def save_files(state: JobState, adapter: bytes, probabilities: Iterable[Any]) -> None:
    """`probabilities` are tensors, each some of the rows of [N, C]."""
    blobs, job = state.lease.store.blobs, Job(id=state.lease.id, token=state.lease.token)
    with blobs.create(job.adapter_key) as stream:
        stream.write(adapter)
    with blobs.create(job.probabilities_key) as stream:
        for page in probabilities:
            stream.write(page.cpu().numpy().astype("<f4").tobytes())


def _results(
    state: JobState, recommended: Recommendation, probabilities: Probabilities, novelties: list[Novelty | None]
) -> Iterator[dict[str, Any]]:
    audited, class_map = state.audited, state.class_map
    likely, chances = (table[:, :LIKELIEST].cpu().numpy() for table in (probabilities.classes, probabilities.values))
    given_ids: dict[str | None, int] = {name: class_id for class_id, name in enumerate(class_map.names)}
    ids = [*(class_map.members[name][0] for name in class_map.classes), None]  # So that -1 is no label.
    ranks = ranks_of(audited.priority)
    votes = np.array([vote.cpu().numpy() for vote in state.cleaned.estimate.votes.values()]).reshape(-1, len(ranks)).T
    columns = recommended.labels, recommended.suggested, recommended.confidence, recommended.actions, ranks
    for position, (label, suggested, confidence, action, rank) in enumerate(
        zip(*(one.tolist() for one in columns), strict=True)
    ):
        further = zip(likely[position].tolist(), chances[position].tolist(), strict=True)
        yield {
            "given_id": given_ids.get(state.items[position].label),
            "label_id": ids[label],
            "suggested_id": ids[suggested],
            "confidence": confidence,
            "action": action,
            "rank": rank,
            "why": [
                votes[position].tolist(),
                [row for row in audited.neighbours[position].tolist() if row >= 0],
                [[number, round(chance, 4)] for number, chance in further if number != suggested],
            ],
            "novelty": novelties[position],
        }


def _findings(findings: list[audit.Finding]) -> Iterator[dict[str, Any]]:
    for finding in findings:
        for row, score, related in zip(
            finding.rows.tolist(), finding.scores.tolist(), finding.related.tolist(), strict=True
        ):
            yield {
                "position": row,
                "kind": finding.kind,
                "score": round(score, 4),
                "related": None if related < 0 else related,
            }
