"""Downloads replace only what CARE wrote."""

import pytest

from benchmarks.harness.samples import colour_files, write_files, zipped
from care_core.cli.main import main
from care_core.client import Client
from care_core.errors import InputError
from care_core.schemas.formats import EXPORTS

MINE = b"file,label\na.png,cat\n"


@pytest.fixture
def job_id(site, monkeypatch):
    """Of a job on a dataset with a table. Every `Client` talks to its site."""
    monkeypatch.setattr("care_core.client.transport.httpx.Client", lambda **_: site)
    monkeypatch.setattr(site, "close", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    files = colour_files(10, 1)
    table = "file,label\n" + "".join(f"{file},{file.partition('/')[0]}\n" for file in files)
    return site.clean(site.read(files | {"t.csv": table})).rpartition("/")[2]


@pytest.mark.parametrize("file", ["labels.csv", "t.corrected.csv"])
def test_the_export_command(job_id, tmp_path, monkeypatch, capsys, file):
    monkeypatch.chdir(out := write_files(tmp_path / "out", {file: MINE}))
    line = ["export", job_id, "jsonl", "csv", "table"]
    assert main(line) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in out.iterdir()} == {file: MINE}
    assert main([*line, "--overwrite"]) == 0
    assert (out / file).read_text().count("\n") == 31
    monkeypatch.setenv("CARE_DATA_DIR", str(tmp_path / "another user's"))
    assert main([*line, "--changed-only"]) == 0
    assert (out / file).read_text().count("\n") == 4


def test_the_client(site, job_id, tmp_path):
    mine = {"report.json": b"{}", "model.onnx": b"model", "labels.csv": MINE, "folders.zip": zipped({"a": b"a"})}
    out, client = write_files(tmp_path / "out", mine), Client()
    for call in (
        lambda: client.download(job_id, out),
        lambda: client.save(job_id, "report.html", out / "report.json"),
        lambda: client.export(job_id, "folders", out),
        lambda: client.onnx(job_id, out),
        lambda: client.predict(job_id, out / "folders.zip", out),
    ):
        with pytest.raises(InputError, match="overwrite=True"):
            call()
    assert {path.name: path.read_bytes() for path in out.iterdir()} == mine
    assert site.get(f"/v1/jobs/{job_id}/onnx").status_code == 404
    assert client.download(job_id, out, overwrite=True)[0].read_text().count("\n") == 31


def test_downloads_without_a_record_are_told_by_their_content(site, job_id, tmp_path):
    exports = [f"exports/{name}" for name in EXPORTS["images"] if name != "table"]
    for number, route in enumerate(["labels.csv", "report.json", "report.html", "adapter.safetensors", *exports]):
        (path := tmp_path / str(number)).write_bytes(site.get(f"/v1/jobs/{job_id}/{route}").content)
        assert Client().save(job_id, "report.json", path).read_bytes().startswith(b'{\n  "format_version"')

    for row in (b"red-005.png,train,red,", b"red-000.png,train,green,"):  # One was kept, and one relabelled.
        labels = site.get(f"/v1/jobs/{job_id}/labels.csv").content
        (path := tmp_path / "edited.csv").write_bytes(labels.replace(row + b"red", row + b"blue"))
        with pytest.raises(InputError, match="overwrite"):
            Client().save(job_id, "labels.csv", path)
