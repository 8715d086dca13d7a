"""Reading a stored dataset's images, from any thread."""

import io
import math
import threading
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from PIL.Image import Image as Pixels
from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.datasets.exporting.base import Stored
from care_core.datasets.images.box import Box
from care_core.datasets.images.decoding import decode
from care_core.datasets.images.picture import Crop
from care_core.datasets.images.rasters import Bands
from care_core.datasets.sources import read_in_place
from care_core.errors import NotFoundError
from care_core.parallel import cores, ordered_map
from care_core.service.datasets import contents, datasets
from care_core.service.db.tables import Dataset, Image, Item, ItemBox, Pack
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


def thumbnails(store: Store, dataset_id: str, positions: Sequence[int], side: int, whole: bool = False) -> list[bytes]:
    """Always new JPEGs, so a browser never sees a user's own bytes. A box is cut out, unless `whole` is set."""
    with store.db.read() as session:
        dataset, rows = datasets.readable(session, dataset_id), []
        columns = Item.position, Item.file, Item.digest.label("image_digest"), Image.offset, Image.size
        stored = select(*columns).join(Image, contents.SHOWS).where(Item.dataset_id == dataset_id)
        for position in positions:
            if not (row := session.execute(stored.where(Item.position == position)).first()):
                raise NotFoundError(f"There is no image at position {position}.")
            rows.append(row)
        boxes = {} if whole else contents.boxes(session, dataset_id, ItemBox.position.in_(positions))
    reader = ImageReader(store, dataset)

    def shrink(row: Any) -> bytes:
        with _DECODING:
            box, data, stream = boxes.get(row.position), reader(row), io.BytesIO()
            image = _preview(data, box, side, reader.bands) if box else decode(data, side, bands=reader.bands)
            image.thumbnail((side, side))
            image.save(stream, "JPEG", quality=90, comment=b"")
        return stream.getvalue()

    return list(ordered_map(shrink, rows))


def _preview(data: bytes, box: Box, side: int, bands: Bands) -> Pixels:
    """The box, from an image that is decoded no larger than it takes to give it `side` pixels."""
    wanted = side * min(box.image_width, box.image_height) / max(box.width, box.height, 1)
    scale = (image := decode(data, math.ceil(wanted), bands=bands)).width / box.image_width
    return Crop(image, *(scale * value for value in box[1:5])).at(side)
