"""A NumPy archive of `files` [N], `classes` [C] and `probabilities` [N, C]. Boxes have `box_ids` [N] too."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from care_core.datasets.archives.zip_stream import zip_stream
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.tables.rows import KEYS
from care_core.schemas.formats import EXPORT_FILES


def _array(kind: str, shape: tuple[int, ...], pages: Iterable[Any]) -> Iterator[bytes]:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": kind, "fortran_order": False, "shape": shape})
    yield header.getvalue()
    for page in pages:
        yield np.asarray(page, kind).tobytes()


def write(export: Export) -> File:
    results = export.results
    results.probabilities()  # Raises now if the job has none.

    def arrays() -> Iterator[tuple[str, Iterator[bytes]]]:
        count, classes = 0, results.classes
        longest = dict.fromkeys(KEYS[results.task], 1)
        for row in (row for page in export.pages() for row in page):
            count += 1
            longest = {key: max(most, len(key.of(row))) for key, most in longest.items()}
        for key, most in longest.items():
            yield f"{key.array}.npy", _array(f"<U{most}", (count,), ([*map(key.of, page)] for page in export.pages()))
        yield "classes.npy", _array(f"<U{max(map(len, classes))}", (len(classes),), [classes])
        pages = zip(results.pages(), results.probabilities(), strict=True)
        wanted = (values[np.array([export.wants(row) for row in page], bool)] for page, values in pages)
        yield "probabilities.npy", _array("<f4", (count, len(classes)), wanted)

    return File(EXPORT_FILES["probabilities"], "application/octet-stream", lambda: zip_stream(arrays()))
