"""How far a job's review has come, and whether going on still pays."""

from statistics import fmean

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.schemas.review import Progress, Selection
from care_core.service.db.tables import Decision, Job, Result
from care_core.service.jobs import jobs
from care_core.service.review import filters
from care_core.service.review.view import final, joined

AHEAD, RECENT = 100, 50
WORTHWHILE = 0.05  # One wrong label in twenty looks.


def measure(session: Session, job: Job) -> Progress:
    class_map = jobs.class_map(session, job)
    undecided = filters.conditions(session, job, class_map, Selection(decided=False))
    standing = Decision.dataset_id == job.dataset_id, Decision.live
    ahead = select(Result.confidence, *class_map.columns[1:]).where(*undecided).order_by(Result.rank)
    # Where a change was held back, the label is wrong at least as often as the suggestion is right.
    doubts = [
        1 - confidence if label in (None, suggested) else confidence
        for confidence, label, suggested in session.execute(ahead.limit(AHEAD))
    ]
    latest = session.scalars(select(Decision.position).where(*standing).order_by(Decision.number.desc()).limit(RECENT))
    recent = session.execute(joined(job, class_map).where(Result.position.in_(latest.all())))
    overruled = [row.verdict == "drop" or final(row, class_map)[0] != class_map(row.label_id) for row in recent]
    expected, found = fmean(doubts or [0]), fmean(overruled) if overruled else None
    return Progress(
        decided=session.execute(select(func.count()).where(*standing)).scalar_one(),
        to_review=session.execute(select(func.count()).where(*undecided, Result.action == "review")).scalar_one(),
        expected_wrong=round(expected, 4),
        found_wrong=found and round(found, 4),
        worthwhile=bool(doubts) and max(expected, found or 0) >= WORTHWHILE,
    )
