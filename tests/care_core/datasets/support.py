"""Reading datasets and exporting results, with no store."""

import io
import json
import tarfile
import zipfile
from functools import partial

import numpy as np

from benchmarks.harness.samples import picture, zipped
from care_core.datasets import formats
from care_core.datasets.archives.members import Member, file_members
from care_core.datasets.contents import classes_in
from care_core.datasets.exporting.base import Export
from care_core.datasets.ingest import ingest
from care_core.datasets.limits import Limits
from care_core.datasets.tables.rows import Row
from care_core.schemas.reading import ReadOptions

PNG = picture(side=8)


def pictures(*paths):
    """A different image at each path."""
    return {path: picture(seed=number, side=8) for number, path in enumerate(paths)}


def read(source, pack=None, table=None, limits=None, name="upload", **options):
    """`source` is a file's bytes, or files to zip. `table` is a name and its content."""
    if table:
        data = table[1].encode() if isinstance(table[1], str) else table[1]
        table = Member(table[0], len(data), 0, partial(io.BytesIO, data))
    limits = Limits(**limits or {})
    members = file_members(io.BytesIO(zipped(source) if isinstance(source, dict) else source), name, limits)
    return ingest(members, limits, pack or io.BytesIO(), lambda _: None, ReadOptions.checked(**options), table)


def labels(contents):
    return {image.file: image.label for image in contents.images}


def places(contents):
    return {image.file: (image.split, image.label) for image in contents.images}


def tarred(files, mode="w", **header):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            for key, value in header.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def parquet(columns, metadata=None, **options):
    import pyarrow as pa
    import pyarrow.parquet as pq

    stream = io.BytesIO()
    pq.write_table(pa.table(columns, metadata=metadata), stream, **options)
    return stream.getvalue()


def task(image, *choices, control="choice", **marks):
    result = [{"from_name": control, "to_name": "img", "type": "choices", "value": {"choices": list(choices)}}]
    return {"id": 1, "data": {"picture": image}, "annotations": [{"result": result, **marks}] if choices else []}


def hugging_face(paths, numbers, images=None):
    info = {"info": {"features": {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}}}
    cells = [{"bytes": data, "path": path} for data, path in zip(images or [PNG] * len(paths), paths, strict=True)]
    return parquet({"image": cells, "label": numbers}, {"huggingface": json.dumps(info)})


def workbook(*sheets):
    from openpyxl import Workbook

    book, stream = Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


class Cleaned:
    """A job's results, in which the labels in `changes` were changed and the files in `drops` dropped by a person."""

    def __init__(self, source, changes=None, drops=(), **options):
        self.pack = io.BytesIO()
        self.contents = read(source, self.pack, **options)
        self.rows = []
        for position, image in enumerate(self.contents.images):
            label = (changes or {}).get(image.name, image.label)
            action = "drop" if image.name in drops else "keep" if label == image.label else "relabel"
            result = image.label, label, label or "unsure", 0.75, action, "", None
            decision = ("drop", "reviewer", "2027-01-02T03:04:05+00:00") if image.name in drops else (None, None, None)
            where = position, image.offset, image.size, image.image_digest
            more = result[0], image.votes, image.box
            self.rows.append(Row(image.file, image.split, *result, *decision, *where, *more))
        self.task = self.contents.task
        self.has_votes = any(row.cast for row in self.rows)
        self.classes = sorted({name for row in self.rows for name in classes_in(row.label, self.task)})

    def pages(self):
        return (self.rows[start : start + 3] for start in range(0, len(self.rows), 3))

    def read_pack(self, offset, size):
        return self.pack.getvalue()[offset : offset + size]

    def image(self, row):
        return self.read_pack(row.offset, row.size)

    def probabilities(self):
        hot = np.eye(len(self.classes), dtype=np.float32)
        return (hot[[self.classes.index(row.label) for row in page]] for page in self.pages())

    def file(self, name, changed_only=False):
        return formats.write(name, Export(self, self.contents.tables, changed_only))

    def export(self, name, changed_only=False):
        return b"".join(self.file(name, changed_only).chunks())
