"""Everything that the service keeps."""

from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Self

from sqlalchemy.orm import Session

from care_core.errors import CareError, NotFoundError
from care_core.service.db.database import Database
from care_core.service.db.tables import Owned
from care_core.service.settings import Settings
from care_core.service.storage.blobs import Blobs
from care_core.service.storage.locks import locked


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database_url)
        shared = settings.feature_cache_url == settings.database_url
        self.feature_db = self.db if shared else Database(settings.feature_cache_url)
        self.blobs = Blobs(settings.blob_url)
        self.checkpoints = Blobs(settings.checkpoint_url)  # By job id.

    def owned_by(self, owner: str) -> Self:
        """The store as one owner sees it: `find` finds only their rows, new rows are theirs, and so are features."""
        scoped = copy(self)
        scoped.db, scoped.feature_db = self.db.owned_by(owner), self.feature_db.owned_by(owner)
        return scoped

    def prepare(self) -> None:
        """Creates or upgrades the store."""
        try:
            self.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CareError(f"The data folder cannot be made ({error}). Set CARE_DATA_DIR to another.") from None
        for database in {self.db, self.feature_db}:
            with self.starting() if database.engine.name == "sqlite" else nullcontext():
                database.migrate()

    def close(self) -> None:
        """Lets go of the databases' files, which Windows cannot remove while they are open."""
        for database in {self.db, self.feature_db}:
            database.engine.dispose()

    def starting(self) -> AbstractContextManager[object]:
        """A turn at making tables. SQLite fails, and does not wait, when two processes set up one new file."""
        return locked(self.settings.data_dir / "start.lock")


def find[AnyOwned: Owned](session: Session, model: type[AnyOwned], work_id: str, lock: bool = False) -> AnyOwned:
    row = session.get(model, work_id, with_for_update=lock or None) if work_id.isalnum() else None
    if row is None or session.info["owner"] not in (None, row.owner):
        raise NotFoundError(f"There is no {model.kind} with the id {work_id!r}.")
    return row
