"""The copy of a SQLite database that is made before its tables are migrated."""

import logging
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from care_core.errors import CareError

log = logging.getLogger(__name__)


def copy_database(path: Path, revision: str) -> None:
    """Through SQLite, since the latest commits may lie only in its write-ahead log."""
    target = path.with_name(f"{path.name}.{revision}.backup")
    partial = target.with_suffix(".partial")
    try:
        partial.write_bytes(b"")
        shutil.copymode(path, partial)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(partial)) as copy:
            source.backup(copy)
        partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise CareError(
            f"The database cannot be copied to {target} ({error}), so it was not upgraded. Make room for the copy."
        ) from None
    finally:
        partial.unlink(missing_ok=True)
    log.warning("The database is about to be upgraded. The earlier release can open its copy, %s", target)
