"""The hidden folder in which `care clean` works. It lies beside the results, since the temp folder may be too small."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from care_core.service.scratch import DATABASE
from care_core.service.storage.locks import locked

PREFIX, LOCK = ".care-", "in-use.lock"


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """First removes those that a killed command left. A folder has its lock before it has its database."""
    for database in list(out.glob(f"{PREFIX}{'[a-z0-9_]' * 8}/{DATABASE}")):
        with suppress(OSError):
            with locked(database.with_name(LOCK), wait=False):
                pass  # Windows removes no file that is open.
            shutil.rmtree(database.parent)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=out) as folder, locked(Path(folder, LOCK)):
        yield Path(folder)
