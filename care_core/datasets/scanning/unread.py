"""Files that datasets often come in and that CARE does not read: what each is, and what to do with it."""

import re
from typing import NamedTuple

from care_core.datasets.contents import UNREAD


class Kind(NamedTuple):
    name: re.Pattern[str]
    start: re.Pattern[bytes]
    reason: str
    may_hold_labels: bool = True


def _kind(name: str, start: bytes, what: str, advice: str, may_hold_labels: bool = True) -> Kind:
    reason = f"{what}, {UNREAD}: {advice}"
    return Kind(re.compile(rf"({name})(\.gz)?\Z", re.I), re.compile(start or b"(?!)", re.S), reason, may_hold_labels)


_TO_NPZ = "save the images and labels as one .npz, or pass them to care_core.clean"
_TO_EITHER = "save its labels as a CSV table, or its images and labels as one .npz"
KINDS = (
    _kind(r"\.mat", rb"MATLAB \d", "a MATLAB file", f"load it with scipy.io.loadmat, and {_TO_EITHER}"),
    _kind(
        r"idx\d?-ubyte|\.idx\d", rb"\0\0\x08[\x01-\x03]\0", "an idx file", f"load it with torchvision, and {_TO_NPZ}"
    ),
    _kind(r"\.(pkl|pickle|pyd|pth?)", rb"\x80[\x02-\x05]", "a pickle", f"it could run code, so {_TO_EITHER}"),
    _kind(r"\.(h5|hdf5?|nc)", rb"\x89HDF", "an HDF5 file", _TO_EITHER),
    _kind(r"\.npy", rb"\x93NUMPY", "a single NumPy array", _TO_EITHER),
    _kind(r"\.tfrec(ords?)?(-\d+-of-\d+)?|\.rec|\.mdb", b"", "a TFRecord, RecordIO or LMDB file", _TO_NPZ),
    _kind(r"\.(xls|xlsb|xlsm|ods|numbers)", b"", "a workbook of another kind than .xlsx", "save it as .xlsx or CSV"),
    _kind(r"\.(sqlite3?|db|feather|rds|rdata)", rb"SQLite format", "a database or data frame", "save it as CSV"),
    _kind(r"\.(csv|tsv|jsonl?|txt)\.(gz|bz2|xz)", b"", "a compressed table", "unpack it"),
    _kind(r"\.(7z|rar)", rb"7z\xbc\xaf|Rar!", "a 7z or RAR archive", "unpack it, or pack it as a zip"),
    _kind(r"\.(nii|nrrd|mh[ad])", b"", "a volume", "save its slices as DICOM, TIFF or PNG", False),
    _kind(r"\.(mp4|mov|avi|mkv|webm)", b"", "a video", "save its frames as images", False),
)
PIXEL_TABLE = f"a table that holds the pixels themselves, {UNREAD}: {_TO_NPZ}"
MAY_HOLD_LABELS = {kind.reason for kind in KINDS if kind.may_hold_labels} | {PIXEL_TABLE}
_NUMBER_RUN = re.compile(rb"(?:\d{1,3}[ ,;\t]){64}")


def what_it_is(path: str, head: bytes) -> str | None:
    """The reason for skipping a file that is no image, if its kind is known."""
    return next((kind.reason for kind in KINDS if kind.name.search(path) or kind.start.match(head)), None)


def holds_pixels(head: bytes) -> bool:
    """Of a table's first bytes."""
    return bool(_NUMBER_RUN.search(head))


def without_images(head: bytes) -> str:
    """The reason for skipping a document in a dataset that has no image."""
    return PIXEL_TABLE if holds_pixels(head) else "not an image. A label table goes beside an archive of its images"
