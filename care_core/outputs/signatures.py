"""Tells CARE's files by their content, for those that no record lists: an earlier release's, and downloads."""

import csv
import json
import mmap
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from care_core.datasets.archives.zip_stream import EPOCH, PERMISSIONS
from care_core.datasets.scanning.class_folders import MANIFEST
from care_core.datasets.tables.rows import COLUMNS, FURTHER, VOTES

_FEWEST_COLUMNS = 7  # Later releases added theirs at the end.


def is_ours(path: Path) -> bool:
    try:
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return any(re.match(start, data, re.DOTALL) and (not rest or rest(path)) for start, rest in _KINDS)
    except ValueError, csv.Error, zipfile.BadZipFile:
        return False


def _are_ours(columns: Sequence[str]) -> bool:
    width = max(len(columns), _FEWEST_COLUMNS)
    return any(tuple(columns) == (COLUMNS + further.columns)[:width] for further in (VOTES, *FURTHER.values()))


def _unedited_labels(path: Path) -> bool:
    """A label that someone has corrected no longer follows from the rest of its row."""
    with path.open(newline="", encoding="utf-8") as stream:
        rows, mapped = csv.DictReader(stream), dict[str, str]()  # class_map may have renamed a given label.
        if not _are_ours(rows.fieldnames or []):
            return False
        for row in (row for row in rows if not row.get("decision")):
            action, label = row["action"], row["label"]
            if action != "keep" and label == row["suggested_label"]:
                continue
            if action == "relabel" or mapped.setdefault(row["given_label"], label) != label:
                return False
    return True


def _has_our_columns(path: Path) -> bool:
    import pyarrow.parquet as pq

    return _are_ours(pq.read_schema(path).names)


def _numbered(files: Iterable[str]) -> bool:
    """As `care corrupt` names its images."""
    return all(re.fullmatch(rf"\w+/[^/]+/{number:07}\.\w+", file) for number, file in enumerate(files))


def _is_our_zip(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    stamp, streamed = (EPOCH, PERMISSIONS), 0x08
    is_export = all((one.date_time, one.external_attr) == stamp and one.flag_bits & streamed for one in entries)
    return is_export or (
        path.name == "dataset.zip" and _numbered(one.filename for one in entries if one.filename != MANIFEST)
    )


# How each kind of file starts, and what else must hold of it.
_KINDS: list[tuple[bytes, Callable[[Path], bool] | None]] = [
    (rb"file,split,given_label,[^\n]*\r\n", _unedited_labels),
    (rb'\{"file": [^\n]*"suggested_label": [^\n]*"decided_at": ', None),
    (rb'\{\n  "format_version": \d+,\n  "estimated_noise_rate": ', None),
    (rb"<!doctype html>.{0,4000} CARE report</title>", None),
    (rb'.{8}\{"__metadata__":\{[^\x00]*?"format":"care-adapter"', None),
    (rb"\x08.*\n\x06format\x12\x0ccare-adapter", None),  # ONNX.
    (rb'\[\n\{"data": \{"file": [^\n]*"model_version": "care"', None),
    (rb'\{\n"\w+/[^\n]*/0000000\.', lambda path: _numbered(json.loads(path.read_bytes()))),
    (rb"file,(box_id,)?split,doubt,labels_so_far,labelled_by\r\n", None),
    (rb'\[\n(\{"data": \{"file": [^\n]*"doubt": |\]\n\Z)', None),
    (rb"PAR1", _has_our_columns),
    (rb"PK(\x03\x04|\x05\x06)", _is_our_zip),
]
