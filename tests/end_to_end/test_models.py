import csv

import pytest

from benchmarks.harness.manual import onnx_example
from benchmarks.harness.samples import colour_files, true_colour, write_files
from care_core import load_adapter


def test_a_worker_the_adapter_and_the_onnx_file_agree(service, tiny_clip, tmp_path):
    old = write_files(tmp_path / "old", colour_files())
    new = write_files(tmp_path / "new", colour_files(per_class=4, wrong=1, seed=1))
    with service.client() as client:
        job = client.create_job(client.upload(old).id, encoders=[tiny_clip], epochs=2)
        client.wait(job.id)
        client.download(job.id, tmp_path)
        client.predict(job.id, new, tmp_path / "new.csv")
        client.onnx(job.id, tmp_path)
    rows = list(csv.DictReader((tmp_path / "new.csv").read_text().splitlines()))
    paths = [new / row["file"] for row in rows]
    found = load_adapter(tmp_path / "adapter.safetensors").predict(paths)
    labels, probabilities = onnx_example(tmp_path)(paths)
    assert [row["suggested_label"] for row in rows] == found.labels == labels == list(map(true_colour, paths))
    assert [float(row["confidence"]) for row in rows] == pytest.approx(probabilities.max(1), abs=0.01)
    assert sum(row["action"] == "review" for row in rows) == 3
