"""Clearing what `care clean` keeps between runs."""

import re

from sqlalchemy import select

from care_core.schemas.resources import ACTIVE
from care_core.service.db.tables import Dataset, Job
from care_core.service.storage import features
from care_core.service.storage.store import Store
from care_core.service.storage.trash import HOLDERS


def clear(store: Store) -> tuple[int, int]:
    """Removes the features and checkpoints that no stored dataset or job uses, and counts each."""
    folders = [name for name in store.checkpoints.folders() if re.fullmatch(r"[0-9a-f]{32}", name)]
    with store.db.read() as session:
        unused = set(folders) - set(session.scalars(select(Job.id).where(Job.status.in_(ACTIVE))))
        held = (row for model in HOLDERS for row in session.execute(select(Dataset.owner, model.digest).join(model)))
        removed = features.keep_only(store.feature_db, held)
    for job_id in unused:
        store.checkpoints.remove(job_id)
    store.feature_db.compact()
    return removed, len(unused)
