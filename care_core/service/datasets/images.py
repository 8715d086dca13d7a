"""Reading a stored dataset's images, from any thread."""

import io
import threading
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.datasets.exporting.base import Stored
from care_core.datasets.images.decoding import decode
from care_core.datasets.images.rasters import Bands
from care_core.datasets.sources import read_in_place
from care_core.errors import NotFoundError
from care_core.parallel import cores, ordered_map
from care_core.service.datasets import contents, datasets
from care_core.service.db.tables import Dataset, Image, Item, Pack
from care_core.service.storage.store import Store

_DECODING = threading.Semaphore(min(4, cores()))  # A large PNG takes hundreds of megabytes.


def bands_of(session: Session, dataset_id: str) -> list[int]:
    bands: list[int] = (session.scalar(select(Dataset.options).where(Dataset.id == dataset_id)) or {}).get("bands", [])
    return bands


class ImageReader:
    def __init__(self, store: Store, dataset: Dataset) -> None:
        self._blobs, self._dataset = store.blobs, dataset
        with store.db.read() as session:
            self.bands: Bands = bands_of(session, dataset.id)
            self._packs = session.scalars(
                select(Pack).where(Pack.dataset_id == dataset.id).order_by(Pack.position)
            ).all()
        self._starts = [0, *accumulate(pack.size for pack in self._packs)][:-1]

    def __call__(self, image: Stored) -> bytes:
        if image.offset >= 0:
            return self.packed(image.offset, image.size)
        return read_in_place(Path(str(self._dataset.local_path), self._dataset.root), image.file, image.image_digest)

    def packed(self, offset: int, size: int) -> bytes:
        number = bisect_right(self._starts, offset) - 1
        return self._blobs.read(self._packs[number].key, offset - self._starts[number], size)


def thumbnails(store: Store, dataset_id: str, positions: Sequence[int], side: int) -> list[bytes]:
    """Always new JPEGs, so a browser never sees a user's own bytes."""
    with store.db.read() as session:
        dataset, rows = datasets.readable(session, dataset_id), []
        columns = Item.file, Item.digest.label("image_digest"), Image.offset, Image.size
        stored = select(*columns).join(Image, contents.SHOWS).where(Item.dataset_id == dataset_id)
        for position in positions:
            if not (row := session.execute(stored.where(Item.position == position)).first()):
                raise NotFoundError(f"There is no image at position {position}.")
            rows.append(row)
    reader = ImageReader(store, dataset)

    def shrink(row: Any) -> bytes:
        with _DECODING:
            image, stream = decode(reader(row), side, bands=reader.bands), io.BytesIO()
            image.thumbnail((side, side))
            image.save(stream, "JPEG", quality=90, comment=b"")
        return stream.getvalue()

    return list(ordered_map(shrink, rows))
