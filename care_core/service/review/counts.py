"""Brings a report's counts up to date with people's decisions, through the same view as the rows."""

import json
from collections import Counter

from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from care_core.cleaning.actions import ACTIONS
from care_core.schemas.report import CONFUSED_PAIRS, ClassReport, ConfusedPair, Report
from care_core.service.db.tables import Decision, Item, Job, Result, Step
from care_core.service.jobs import jobs
from care_core.service.review.snapshot import Standing
from care_core.service.review.view import decision_on, item_of, overlaid


def recount(session: Session, job: Job, report: Report) -> None:
    """`session` is one of `Database.snapshot`."""
    class_map = jobs.class_map(session, job)
    alike = (
        Item.split,
        *class_map.columns,
        Result.action,
        Decision.verdict,
        cast(Decision.class_ids, Text).label("class_ids"),
    )
    groups = select(*alike, func.count().label("size")).select_from(Result).join(Item, item_of(job))
    groups = groups.outerjoin(Decision, decision_on(job)).where(Result.job_id == job.id).group_by(*alike)

    before, after, pairs = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    added, removed = Counter[str](), Counter[str]()
    report.actions = dict.fromkeys(ACTIONS, 0)
    report.changed = report.newly_labelled = report.dropped = report.decided = 0
    for row in session.execute(groups):
        label, action = overlaid(row, Standing(row.verdict, json.loads(row.class_ids or "[]")), class_map)
        given, suggested, dropped = class_map(row.given_id), class_map(row.suggested_id), row.verdict == "drop"
        report.actions[action] += row.size
        report.changed += row.size * (given is not None and label != given)
        report.newly_labelled += row.size * (given is None and label is not None)
        report.dropped += row.size * dropped
        report.decided += row.size * (row.verdict is not None)
        if row.split == "train":
            had, has = set(class_map.classes_in(given)), set(class_map.classes_in(label))
            for counts, names in (
                (before, had),
                (after, () if dropped else has),
                (added, has - had),
                (removed, had - has),
            ):
                counts.update(dict.fromkeys(names, row.size))
            if given != suggested and given in had and suggested:  # A set of tags is no class to confuse.
                pairs[given, suggested] += row.size

    rates = {one.name: one.estimated_noise_rate for one in report.classes}
    report.classes = [
        ClassReport(
            name=name, count_before=before[name], count_after=after[name], estimated_noise_rate=rates.get(name, 0)
        )
        for name in dict.fromkeys([*rates, *sorted(after)])
    ]
    for tag in report.tags:
        tag.added, tag.removed = added[tag.name], removed[tag.name]
    commonest = sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0]))[:CONFUSED_PAIRS]
    report.confused_pairs = [ConfusedPair(given=one, suggested=other, count=count) for (one, other), count in commonest]
    report.confused_pair_count = len(pairs)
    learnt = Step.dataset_id == job.dataset_id, Step.number <= (job.revision or 0), Step.undone_at > job.created_at
    report.undone_since = session.scalar(select(func.sum(Step.count)).where(*learnt)) or 0
