"""The stages in which a job on tags differs. They share the loading, the embedding and the storing of any job."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from care_core.audit.tags import AuditedTags, audit_tags
from care_core.cleaning.tagged import CleanedTags, clean_tagged, train_tagger
from care_core.cleaning.tags import check_size
from care_core.models.tagger import Tagger
from care_core.reports.tags import build_tag_report
from care_core.schemas.review import Novelty
from care_core.service.datasets.contents import tag_ids
from worker.stages import clean as cleaning
from worker.stages import export as exporting
from worker.stages import load as loading
from worker.stages.state import JobState
from worker.tags.names import TagNames

ROWS_AT_ONCE = 4096


@dataclass
class TagState(JobState):
    names: TagNames = field(init=False)
    cleaned_tags: CleanedTags = field(init=False)
    audited_tags: AuditedTags = field(init=False)
    tagger: Tagger = field(init=False)


def load(state: TagState) -> None:
    loading.run(state, TagNames)
    check_size(len(state.items), len(state.class_map.classes))


def clean(state: TagState) -> None:
    members = state.names.members()
    state.cleaned_tags = clean_tagged(state.problem(), members, state.config.seed, cleaning.recorder(state))


def audit(state: TagState) -> None:
    state.audited_tags = audit_tags(state.cleaned_tags, state.config)


def train(state: TagState) -> None:
    state.tagger = train_tagger(state.cleaned_tags, state.audited_tags.taught, len(state.encoders), state.config)


def report(state: TagState) -> None:
    state.report = build_tag_report(state.cleaned_tags, state.audited_tags)
    state.describe_run()


def export(state: TagState) -> None:
    audited, chances = state.audited_tags, state.cleaned_tags.estimate.probabilities
    own, given = audited.recommendation, state.cleaned_tags.uploaded.cpu().numpy()
    verified = chances.new_tensor(state.inputs.columns["original_verified"]).bool()
    chances = chances.where(~verified[:, None], state.cleaned_tags.uploaded.float())
    novelties = exporting.novelties(state, (own.actions != "keep") & (audited.priority >= 0))
    exporting.save_files(state, state.tagger.serialise(state.origin()), chances.split(ROWS_AT_ONCE))
    ids = np.array([state.class_map.members[name][0] for name in state.class_map.classes])
    tags = (
        {
            "position": row,
            "class_id": int(ids[tag]),
            "given": bool(given[row, tag]),
            "suggested": bool(own.suggested[row, tag]),
        }
        for row, tag in np.argwhere(given | own.suggested).tolist()
    )
    exporting.finish(state, _results(state, ids, given, chances.cpu().numpy(), novelties), audited.findings, [], tags)


def _results(
    state: TagState, ids: NDArray[Any], given: NDArray[Any], chances: NDArray[Any], novelties: list[Novelty | None]
) -> Iterator[dict[str, Any]]:
    """`ids` [C] are the tags' in SQL. The review offers an image's own tags, and the likeliest of the others."""
    audited, own = state.audited_tags, state.audited_tags.recommendation
    for row, rank in enumerate(exporting.ranks_of(audited.priority).tolist()):
        order, held = np.argsort(-chances[row], kind="stable"), given[row] | own.suggested[row]
        offered = order[held[order] | ((~held[order]).cumsum() <= exporting.LIKELIEST)].tolist()
        yield {
            "given_tags": state.items[row].label and tag_ids(ids[given[row]].tolist()),
            "label_tags": tag_ids(ids[own.labels[row]].tolist()) if own.tagged[row] else None,
            "suggested_tags": tag_ids(ids[own.suggested[row]].tolist()),
            "confidence": float(own.confidence[row]),
            "action": str(own.actions[row]),
            "rank": rank,
            "why": [
                [],
                [other for other in audited.neighbours[row].tolist() if other >= 0],
                [[tag, round(float(chances[row, tag]), 4)] for tag in offered],
            ],
            "novelty": novelties[row],
        }
