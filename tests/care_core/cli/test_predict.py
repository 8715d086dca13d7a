import csv
import io
import os

import pytest

from benchmarks.harness.manual import onnx_example
from benchmarks.harness.samples import write_files, zipped
from care_core import load_adapter
from tests.adapters import FILES


@pytest.fixture
def care(adapter, command):
    return lambda name, *arguments: command(name, adapter, *arguments)


def table(text):
    return {row["file"]: row for row in csv.DictReader(io.StringIO(text))}


def test_images_folders_and_archives_together(care, adapter, tmp_path):
    loose = {"red/one.png": FILES[1], os.fsdecode(b"\xff.png"): FILES[2], "notes.txt": b"text"}
    write_files(tmp_path, loose | {f"new/day 1/{row:02}.png": FILES[row] for row in range(3, 40)})
    (tmp_path / "set.zip").write_bytes(zipped({"crimson/a.png": FILES[0], "pink/a.png": FILES[40], "pink/b.png": b""}))
    code, out, err = care("predict", *loose, "new", "set.zip")
    rows, wanted = table(out), load_adapter(adapter).predict([*FILES[1:40], FILES[0], FILES[40]])
    assert code == 0
    assert list(rows)[:3] == ["red/one.png", r"\xff.png", "new/day 1/03.png"]
    assert [row["suggested_label"] for row in rows.values()] == wanted.labels
    assert [float(row["confidence"]) for row in rows.values()] == pytest.approx(wanted.confidence, abs=1e-4)
    assert [row["given_label"] for row in rows.values()] == [""] * 39 + ["crimson", "pink"]
    assert (rows["set.zip/crimson/a.png"]["label"], rows["set.zip/crimson/a.png"]["action"]) == ("red", "keep")
    for row in list(rows.values())[:39]:
        assert row["action"] == ("relabel" if float(row["confidence"]) >= 0.9 else "review")
    assert all(part in err for part in ("'notes.txt'", "'set.zip/pink/b.png': the file is empty", "labelled 'pink'"))


def test_the_output_may_lie_among_the_images(care, tmp_path):
    write_files(tmp_path, {"new/a.png": FILES[0], "new/b.png": FILES[1]})
    for _ in range(2):
        assert care("predict", "new", "--out", "new/predictions.csv")[:2] == (0, "")
        rows = table((tmp_path / "new/predictions.csv").read_text())
        assert [(file, row["given_label"]) for file, row in rows.items()] == [("a.png", ""), ("b.png", "")]


def test_labels_from_a_table(care, tmp_path):
    write_files(
        tmp_path, {"new/a.png": FILES[0], "new/b.png": FILES[0], "t.csv": b"file,label\na.png,red\nb.png,blue\n"}
    )
    rows = table(care("predict", "new", "--labels", "t.csv")[1])
    assert [(row["given_label"], row["action"]) for row in rows.values()] == [("red", "keep"), ("blue", "review")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "absent.png"], "no file or folder at 'absent.png'"),
        (["predict", "bad.png"], "no readable image"),
        (["predict", "a.png", "bad.zip"], "'bad.zip': "),
        (["predict", "a.png", "--out", "a.png"], "would overwrite"),
        (["predict", "a.png", "--out", "."], "is a folder"),
        (["predict", "a.png", "--labels", "bad.png"], "one folder or archive"),
        (["predict", "a.png", "--encoders", "timm:dir=absent"], "not on this machine"),
        (["onnx", "--out", "."], "is a folder"),
    ],
)
def test_mistakes_are_explained(care, tmp_path, arguments, message):
    write_files(tmp_path, {"a.png": FILES[0], "bad.png": b"text", "bad.zip": b"text"})
    code, out, err = care(*arguments)
    assert (code, out) == (1, "")
    assert message in err


def test_onnx(care, adapter, tmp_path):
    assert "would overwrite" in care("onnx", "--out", adapter)[2]
    assert care("onnx", "--out", "to/model.onnx")[0] == 0
    assert onnx_example(tmp_path / "to")([io.BytesIO(FILES[1])])[0] == load_adapter(adapter).predict(FILES[1]).labels
