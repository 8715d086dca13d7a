"""Hands reviewers different images. A claim only steers others away: it stops no decision, and lapses by itself."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from care_core.errors import InputError
from care_core.schemas.review import GridQuery, InView, ReviewPage, Standings
from care_core.service.db.tables import Claim, Dataset, Decision, Job, now
from care_core.service.jobs import jobs
from care_core.service.review import grid, progress
from care_core.service.storage.store import Store, find

LASTS = timedelta(seconds=30)
MOST_CLAIMED, MOST_HOLDERS = 200, 100  # Images for each holder, and holders who are heeded.


def hand_out(store: Store, job_id: str, holder: str, query: GridQuery) -> ReviewPage:
    """Passes over the undecided images that others have in view, unless no others are left to show."""
    if query.limit > MOST_CLAIMED:
        raise InputError(f"limit: at most {MOST_CLAIMED} images are handed out at once.")
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        find(session, Dataset, job.dataset_id, lock=True)
        taken = _taken(session, job, holder)
        page = grid.page_in(session, job, query, taken)
        if page.with_others and not page.items:
            page = grid.page_in(session, job, query)
        _claim(session, job, holder, [item.position for item in page.items if item.position not in taken])
    return page


def renew(store: Store, job_id: str, holder: str, view: InView) -> Standings:
    """Also tells the holder what has been decided on those images."""
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        find(session, Dataset, job.dataset_id, lock=True)
        taken = _taken(session, job, holder)
        _claim(session, job, holder, [position for position in view.positions if position not in taken])
    with store.db.snapshot() as session:
        job = jobs.succeeded(session, job_id)
        revision = find(session, Dataset, job.dataset_id).revision
        measured = progress.measure(session, job) if view.positions and revision != view.revision else None
        return Standings(revision=revision, decisions=grid.standings(session, job, view.positions), progress=measured)


def _taken(session: Session, job: Job, holder: str) -> set[int]:
    others = select(Claim.positions).where(
        Claim.dataset_id == job.dataset_id, Claim.holder != holder, Claim.ends > now()
    )
    claimed = set[int]().union(*session.scalars(others.order_by(Claim.ends.desc()).limit(MOST_HOLDERS)))
    decided = select(Decision.position).where(Decision.dataset_id == job.dataset_id, Decision.live)
    return claimed and claimed - set(session.scalars(decided.where(Decision.position.in_(claimed))))


def _claim(session: Session, job: Job, holder: str, positions: Sequence[int]) -> None:
    session.execute(
        delete(Claim).where(Claim.dataset_id == job.dataset_id, (Claim.holder == holder) | (Claim.ends < now()))
    )
    if positions:
        session.add(Claim(dataset_id=job.dataset_id, holder=holder, positions=positions, ends=now() + LASTS))
