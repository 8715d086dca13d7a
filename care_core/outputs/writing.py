"""Each file appears whole or not at all, so an earlier result survives an interruption."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from care_core.errors import InputError
from care_core.outputs import record, signatures


@dataclass(frozen=True)
class Output:
    overwrite: bool = False
    inputs: Sequence[Path | None] = ()  # They are not replaced, even if CARE wrote them.

    def check(self, *paths: Path) -> None:
        """Raises unless all these may be written. Call it before any work."""
        for path in filter(os.path.lexists, paths):
            if not path.is_file():
                kind = "a folder" if path.is_dir() else "not a regular file"
                raise InputError(f"The results cannot go to {str(path)!r}, which is {kind}. Choose another place.")
            if not self.overwrite and (cause := self._objection(path)):
                raise InputError(
                    f"The results would overwrite {str(path)!r}, which {cause}. Choose another place, or pass "
                    "--overwrite (overwrite=True in Python) to replace it."
                )

    @contextmanager
    def file(self, folder: Path, name: Callable[[], Path]) -> Iterator[IO[bytes]]:
        """For a file in `folder` whose path may be known only once it is written."""
        partial = folder / f".{uuid.uuid4().hex}.partial"
        try:
            with partial.open("wb") as stream:
                yield stream
            digest = record.digest(partial)
            self.check(path := name())  # Someone may have put a file there during the work.
            record.add(path, digest)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def write(self, path: Path, chunks: Iterable[bytes]) -> Path:
        with self.file(path.parent, lambda: path) as stream:
            stream.writelines(chunks)
        return path

    def _objection(self, path: Path) -> str | None:
        if any(given and given.exists() and given.samefile(path) for given in self.inputs):
            return "is an input"
        if not path.stat().st_size:
            return None
        if digests := record.digests(path):
            return None if record.digest(path) in digests else "has changed since CARE wrote it"
        return None if signatures.is_ours(path) else "is not known to be as CARE wrote it"
