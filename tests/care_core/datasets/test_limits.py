import gzip
import io
import struct
import tarfile
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.harness.samples import zipped
from care_core.datasets import limits
from care_core.datasets.archives.members import Member
from care_core.datasets.ingest import ingest
from care_core.datasets.scanning import scan
from care_core.errors import InputError, LimitError
from tests.care_core.datasets.support import PNG, parquet, pictures, read, tarred, workbook

ZEROS = bytes(2**21)


@pytest.fixture(autouse=True)
def little_for_free(monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 2**16)


def repeated(value, rows):
    """A column that Parquet stores as one value."""
    return pa.DictionaryArray.from_arrays(pa.array([0] * rows), pa.array([value]))


BOMBS = {
    "zip": zipped({"cat/a.png": ZEROS}),
    "tar": tarred({"cat/a.png": ZEROS}, "w:xz"),
    "folders in a tar": tarred({f"{at}": b"" for at in range(4000)}, "w:xz", type=tarfile.DIRTYPE, name="a"),
    "shard in a zip": zipped({"a.tar.gz": tarred({"a.png": ZEROS}, "w:gz")}),
    "parquet page": parquet({"image": [ZEROS]}, compression="zstd"),
    "parquet images": parquet({"image": repeated(bytes(2**14), 1000)}, store_schema=False),
    "parquet labels": zipped(
        {"a": PNG, "t.parquet": parquet({"file": repeated("a" * 2**14, 1000)}, store_schema=False)}
    ),
    "workbook": zipped({"a.png": PNG, "t.xlsx": zipped({"xl/sharedStrings.xml": ZEROS})}),
}


@pytest.mark.parametrize("case", BOMBS)
def test_expansion(case):
    with pytest.raises(LimitError, match="CARE_MAX_EXPANSION"):
        read(BOMBS[case])


def test_the_limit_of_expansion_is_adjustable_and_spares_loose_files():
    assert len(read(BOMBS["zip"], limits={"max_expansion": 2000}).skipped) == 1
    members = [Member(f"{at}.png", len(ZEROS), 0, lambda: io.BytesIO(PNG + ZEROS)) for at in range(2)]
    assert len(ingest(members, limits.Limits(), io.BytesIO(), lambda _: None).images) == 2


def test_a_zip_is_refused_before_any_image_is_read(monkeypatch):
    monkeypatch.setattr(scan, "check", lambda *_: pytest.fail("decoded"))
    archive = bytearray(zipped({f"cat/{at}.png": PNG for at in range(100)}))
    struct.pack_into("<HH", archive, len(archive) - 14, 1, 1)  # It claims to hold one file.
    for limit, value in {"max_files": 99, "max_dataset_bytes": 99 * len(PNG)}.items():
        with pytest.raises(LimitError, match=f"CARE_{limit.upper()}"):
            read(bytes(archive), limits={limit: value})


@pytest.mark.parametrize(
    "source",
    [
        {"a.tar": tarred(pictures(*"abc")), "b.tar": tarred(pictures(*"abc"))},
        parquet({"image": [PNG] * 6}),
        {"a": PNG, "t.csv": "file,label\n" + "a,x\n" * 6},
    ],
)
def test_files_inside_others_and_rows_are_counted(source):
    with pytest.raises(LimitError, match="CARE_MAX_FILES"):
        read(source, limits={"max_files": 5})


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_table_size(name):
    data = workbook([["a", "x"]]) if name == "t.xlsx" else b"a,x\n" * 3000
    for where in ({"source": {"a": PNG, name: data}}, {"source": {"a": PNG}, "table": (name, data)}):
        with pytest.raises(LimitError, match="CARE_MAX_TABLE_BYTES"):
            read(**where, limits={"max_table_bytes": 10_000})


def test_large_images_are_skipped_wherever_they_lie():
    for source in ({"a.png": PNG}, {"a.tar": tarred({"a.png": PNG})}, parquet({"image": [PNG]})):
        for limit in ("max_pixels", "max_file_bytes"):
            contents = read(source, limits={limit: 63})
            assert contents.images == []
            assert f"CARE_{limit.upper()}" in contents.skipped[0].reason


def test_archives_are_opened_one_level_deep():
    contents = read({"a.tar": tarred({"a.png": PNG, "b.tar": tarred({"b.png": PNG})}), "c.zip": zipped({"c.png": PNG})})
    assert [image.file for image in contents.images] == ["a.tar/a.png"]
    assert ["unpack it" in skip.reason for skip in contents.skipped] == [True, True]


def test_a_tar_header_that_claims_a_huge_name():
    entry = tarfile.TarInfo("a")
    entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 2**32
    with pytest.raises(InputError, match="impossible size"):
        read(gzip.compress(entry.tobuf(tarfile.GNU_FORMAT)))


def test_zip64(monkeypatch):
    files = pictures("cat/a.png", "dog/b.png")
    plain = read(files).images
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.comment = b"a comment"
        for name, data in files.items():
            archive.writestr(name, data)
    assert b"PK\6\6" in stream.getvalue()
    assert read(stream.getvalue()).images == plain


@pytest.mark.parametrize(
    "pack", [zipped, lambda files: tarred(files, "w:gz"), lambda files: parquet({"image": [*files.values()]})]
)
@given(data=st.data())
def test_a_damaged_archive_never_crashes(pack, data):
    whole = pack(pictures("cat/a.png", "dog/b.png"))
    at = data.draw(st.integers(0, len(whole) - 1))
    try:
        assert len(read(whole[:at] + data.draw(st.binary(min_size=1, max_size=1)) + whole[at + 1 :]).images) <= 2
    except InputError as error:
        assert str(error).endswith(".")
