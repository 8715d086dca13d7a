"""Everything that the service keeps."""

from typing import TypeVar

from sqlalchemy.orm import Session

from care_core.errors import CareError, NotFoundError
from care_core.service.blobs import Blobs
from care_core.service.database import Database
from care_core.service.models import Work
from care_core.service.settings import Settings

AnyWork = TypeVar("AnyWork", bound=Work)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database_url)
        shared = settings.feature_cache_url == settings.database_url
        self.feature_db = self.db if shared else Database(settings.feature_cache_url)
        self.blobs = Blobs(settings.blob_url)
        self.checkpoints = Blobs(settings.checkpoint_url)  # By job id.

    def prepare(self) -> None:
        """Creates or upgrades the store."""
        try:
            self.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CareError(f"The data folder cannot be made ({error}). Set CARE_DATA_DIR to another.") from None
        for database in {self.db, self.feature_db}:
            database.migrate()


def find(session: Session, model: type[AnyWork], work_id: str, lock: bool = False) -> AnyWork:
    row = session.get(model, work_id, with_for_update=lock or None) if work_id.isalnum() else None
    if row is None:
        raise NotFoundError(f"There is no {model.kind} with the id {work_id!r}.")
    return row
