"""A command replaces only what CARE wrote."""

import pytest

from benchmarks.harness.samples import colour_files, write_files
from care_core.service.datasets import demo

MINE = b"file,label\nred/red-000.png,red\n"


@pytest.fixture
def images(tmp_path):
    return write_files(tmp_path / "images", colour_files(3, 0))


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("clean images --out .", "labels.csv"),
        ("clean images --out .", "report.json"),
        ("clean images --out .", "report.html"),
        ("clean images --out .", "adapter.safetensors"),
        ("clean images --out . --export csv folders", "exports/folders.zip"),
        ("clean images --out . --export table", "exports/t.corrected.csv"),
        ("predict ADAPTER images --out images/labels.csv", "images/labels.csv"),
        ("onnx ADAPTER --out model.onnx", "model.onnx"),
        ("corrupt images --out .", "dataset.zip"),
        ("corrupt images --out .", "truth.json"),
        ("demo --out .", "digits.zip"),
        ("demo --out .", "labels.csv"),
    ],
)
def test_a_users_file_is_refused_before_any_work(command, adapter, images, tmp_path, line, file):
    write_files(tmp_path, {file: MINE})
    before = set(tmp_path.rglob("*"))
    # No such model exists, so a command that got as far as its work would fail in other words.
    absent = [] if line.startswith("corrupt") else ["--encoders", "timm:dir=absent"]
    code, out, err = command(*line.replace("ADAPTER", str(adapter)).split(), *absent)
    assert (tmp_path / file).read_bytes() == MINE
    assert (code, out, file in err, "--overwrite" in err) == (1, "", True, True)
    assert set(tmp_path.rglob("*")) == before


def test_the_flag_replaces_a_users_file_and_the_next_run_needs_none(command, images, tmp_path, tiny_clip):
    write_files(tmp_path, {"labels.csv": MINE})
    line = ["clean", "images", "--out", ".", "--encoders", tiny_clip, "--epochs", 1, "--export", "folders"]
    assert command(*line, "--overwrite")[0] == 0
    assert (tmp_path / "labels.csv").read_text().count("\n") == 10
    assert command(*line)[0] == 0


def test_a_result_that_was_edited_is_the_users(command, adapter, images, tmp_path):
    line = ["predict", adapter, "images", "--out", "found.csv"]
    assert command(*line)[0] == 0
    edited = (tmp_path / "found.csv").read_bytes().replace(b"red-001.png", b"red-one.png")
    (tmp_path / "found.csv").write_bytes(edited)
    assert "has changed since CARE wrote it" in command(*line)[2]
    assert (tmp_path / "found.csv").read_bytes() == edited


@pytest.mark.parametrize("line", ["corrupt images --out out", "onnx ADAPTER --out out/model.onnx"])
def test_results_without_a_record_are_told_by_their_content(command, adapter, images, tmp_path, line):
    for _ in range(2):
        assert command(*line.replace("ADAPTER", str(adapter)).split())[0] == 0
        (tmp_path / "out/.care-written.json").unlink()


def test_an_earlier_demos_archive_is_replaced(command, tmp_path):
    write_files(tmp_path, {"care-demo/digits.zip": demo.build()[0]})
    assert "Wrote care-demo/digits.zip" in command("demo", "--protected-classes", "ten")[1]
