"""Through HTTP and Celery, on the embedded default and on PostgreSQL, Redis and S3 with a key."""

import csv
import json
import signal
import subprocess
import sys
import time

import httpx2 as httpx
import numpy as np
import pandas as pd
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from safetensors import safe_open
from safetensors.numpy import load_file
from sqlalchemy import select
from tusclient.client import TusClient

import care_core
from benchmarks.harness.processes import CARE, until
from benchmarks.harness.samples import COLOURS, colour_files, picture, true_colour, write_files, zipped
from benchmarks.harness.servers import ended, kill_all
from care_core.errors import JobFailedError, ServerError
from care_core.service.db.tables import Assist

ENDLESS = {"method": "care", "tuning": "adaptformer", "epochs": 1000, "batch_size": 1}

cluster_only = pytest.mark.parametrize("empty_store", ["cluster"], indirect=True)


def upload(client, tmp_path, files):
    (tmp_path / "upload.zip").write_bytes(zipped(files))
    return client.upload(tmp_path / "upload.zip").id


def labels(client, job_id, folder):
    client.wait(job_id, timeout=300)
    client.download(job_id, folder)
    with (folder / "labels.csv").open(newline="", encoding="utf-8") as table:
        return list(csv.DictReader(table))


def busy(service, client, job_id):
    """The worker that has the job, once there is one."""
    until(lambda: client.job(job_id).status == "running")
    return until(lambda: [worker for worker in service.workers if worker.attempts()])[0]


def log_lines(server):
    return [json.loads(line) for line in server.log.splitlines() if not line.startswith(("CARE is", "The worker is"))]


def test_real_clip_cleans_a_folder(service, client, tmp_path):
    files = {f"train/{name}": data for name, data in colour_files().items()}
    files |= {"test/red/blue-900.png": picture(COLOURS["blue"], 900), "train/red/broken.jpg": b"\xff\xd8"}
    dataset = client.upload(write_files(tmp_path / "colours", files))
    job = client.create_job(dataset.id, preset="fast" if service.clustered else "balanced")
    rows = labels(client, job.id, tmp_path / "out")

    assert [skip.file for skip in client.dataset(dataset.id).skipped] == ["train/red/broken.jpg"]
    assert list(rows[0])[:7] == ["file", "split", "given_label", "label", "suggested_label", "confidence", "action"]
    assert [rows[0][key] for key in ("split", "label", "suggested_label", "action")] == [
        "test",
        "red",
        "blue",
        "review",
    ]
    assert [row["label"] for row in rows[1:]] == [true_colour(row["file"]) for row in rows[1:]]
    assert sum(row["action"] == "relabel" for row in rows) == 9
    assert client.report(job.id).estimated_noise_rate == pytest.approx(0.1, abs=0.02)
    with safe_open(tmp_path / "out" / "adapter.safetensors", "np") as adapter:
        assert json.loads(adapter.metadata()["classes"]) == ["blue", "green", "red"]
        assert len(adapter.get_tensor("classifier")) == 3
    done = client.job(job.id)
    assert (done.progress, done.eta_seconds, done.error) == (1, 0, None)
    assert not any("torch" in mapped.path for mapped in psutil.Process(service.api.process.pid).memory_maps())


def test_the_papers_method_reads_descriptions(client, tmp_path):
    codes = {"red": "c1", "green": "c2", "blue": "c3"}
    files = {f"{codes[name.split('/')[0]]}/{name.split('/')[1]}": data for name, data in colour_files().items()}
    del files["c1/red-029.png"]
    descriptions = {code: name for name, code in codes.items()}
    options = {"method": "care", "descriptions": descriptions, "templates": ["a plain {} background"]}
    job = client.create_job(upload(client, tmp_path, files), **options)
    assert all(row["label"] == codes[true_colour(row["file"])] for row in labels(client, job.id, tmp_path))
    history = client.frequencies(job.id)
    assert (history.classes, history.counts[0], len(history.counts)) == (["c1", "c2", "c3"], [29, 30, 30], 21)


def test_a_dataset_that_cannot_be_cleaned(client, tmp_path):
    still_being_read = {f"cat/{number}.png": picture(seed=number) for number in range(2000)} | {"0.png": picture()}
    dataset_id = upload(client, tmp_path, still_being_read)
    job = client.create_job(dataset_id)
    with pytest.raises(JobFailedError, match="at least two classes"):
        client.wait(job.id, timeout=60)
    with pytest.raises(ServerError, match="at least two classes"):
        client.create_job(dataset_id)
    client.delete_dataset(dataset_id)  # Later tests count on having some of these images to themselves.


def test_a_small_job_passes_huge_ones_and_cancelling_frees_their_workers(service, client, tmp_path, tiny_clip):
    dataset_id = upload(client, tmp_path, colour_files())
    *huge, waiting = (client.create_job(dataset_id, encoders=[tiny_clip], **ENDLESS) for _ in [*service.workers, 1])
    until(lambda: all(client.job(job.id).stage == "relabel" for job in huge))
    processes = service.attempts()
    client.wait(client.create_job(dataset_id, encoders=[tiny_clip]).id, timeout=120)
    assert [client.job(job.id).status for job in (*huge, waiting)] == ["running"] * len(huge) + ["queued"]

    assert {client.cancel(job.id).status for job in huge} == {"cancelled"}
    until(lambda: ended(processes) and client.job(waiting.id).status == "running", 5)
    client.delete_job(waiting.id)
    with pytest.raises(ServerError, match="cancelled"):
        client.download(huge[0].id, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
    until(lambda: not service.attempts(), 5)


def test_the_third_death_fails_a_job_with_its_cause(service, client, tmp_path, tiny_clip):
    job = client.create_job(upload(client, tmp_path, colour_files(5)), encoders=[tiny_clip], **ENDLESS)
    client.wait_for_dataset(job.dataset_id)
    for _ in range(3):
        until(lambda: client.job(job.id).status == "running")
        kill_all(until(lambda: [found for found in service.attempts() if "dataset" not in found.cmdline()]))
    with pytest.raises(JobFailedError, match=r"tried 3 times.*killed.*out of memory"):
        client.wait(job.id, timeout=30)


def test_no_stop_or_kill_loses_a_job(service, client, tmp_path, tiny_clip):
    dataset_id = upload(client, tmp_path, colour_files(seed=1))
    options = {"encoders": [tiny_clip], "method": "care", "tuning": "adaptformer", "epochs": 60}
    undisturbed = labels(client, client.create_job(dataset_id, **options).id, tmp_path)
    until(lambda: not service.attempts())
    job = client.create_job(dataset_id, **options)

    processes = (worker := busy(service, client, job.id)).family()
    attempts = worker.attempts()
    assert worker.stop(signal.SIGINT) == 0
    assert ended(attempts)
    until(lambda: ended(processes))  # A fork server ends by itself, once it finds its parent gone.
    assert "Traceback" not in worker.log
    worker.start()

    processes = (worker := busy(service, client, job.id)).family()
    worker.stop(signal.SIGKILL)
    until(lambda: ended(processes))
    worker.start()

    until(lambda: len(client.frequencies(job.id).counts) > 3)
    above = busy(service, client, job.id).attempts()[0].parents()
    next(process for process in above if "-m worker " in " ".join(process.cmdline())).kill()
    assert labels(client, job.id, tmp_path / "again") == undisturbed
    first, second = (load_file(folder / "adapter.safetensors") for folder in (tmp_path, tmp_path / "again"))
    assert all((first[name] == second[name]).all() for name in first)
    assert len(client.frequencies(job.id).counts) == 61


def test_deleting_a_dataset_removes_all_that_it_stored(service, client, tmp_path, tiny_clip):
    client.wait(client.create_job(upload(client, tmp_path, colour_files()), encoders=[tiny_clip]).id, timeout=120)
    before = until(lambda: "trash" not in (found := service.stored()) and found)
    dataset_id = upload(
        client, tmp_path, colour_files(seed=2) | colour_files(5) | {"notes.txt": b"hi", "pink/a.png": picture(seed=77)}
    )
    client.wait(client.create_job(dataset_id, encoders=[tiny_clip]).id, timeout=120)
    grown = {name for name, count in service.stored().items() if count > before.get(name, 0)}
    assert grown >= {"datasets", "packs", "images", "skips", "prompts", "jobs", "frequencies", "results", "features"}
    client.delete_dataset(dataset_id)
    assert service.stored() == before


def test_an_independent_tus_client_resumes(service, client, tmp_path):
    (archive := tmp_path / "猫.zip").write_bytes(zipped(colour_files()))
    tus = TusClient(f"{service.url}/v1/uploads", service.headers)
    first = tus.uploader(str(archive), chunk_size=50_000, metadata={"filename": archive.name})
    first.upload(stop_at=100_000)
    second = tus.uploader(str(archive), url=first.url, chunk_size=70_000)
    assert second.offset == 100_000
    second.upload()
    form = {"upload": (None, first.url.rpartition("/")[2])}
    dataset = httpx.post(f"{service.url}/v1/datasets", files=form, headers=service.headers).json()
    read = client.wait_for_dataset(dataset["id"])
    assert (read.name, read.images, read.skipped) == ("猫.zip", 90, [])


def test_logs_and_metrics_name_the_work_but_no_key(service, client, tmp_path):
    dataset_id = client.wait_for_dataset(upload(client, tmp_path, colour_files(5))).id
    job = client.cancel(client.create_job(dataset_id).id)
    secret = service.key or "care_made_up"
    httpx.get(f"{service.url}/v1/jobs/{secret}?key={secret}", headers={"Authorization": f"Bearer {secret}"})
    requests = {(line["message"], line.get("job_id", line.get("dataset_id"))) for line in log_lines(service.api)}
    assert requests >= {
        ("POST /v1/datasets", dataset_id),
        ("POST /v1/jobs", job.id),
        ("POST /v1/jobs/{id}/cancel", job.id),
    }
    assert any(
        line.get("dataset_id") == dataset_id and "lane" in line for w in service.workers for line in log_lines(w)
    )
    assert not any(secret in server.log for server in service.servers)

    assert httpx.get(f"{service.url}/metrics").status_code == (401 if service.key else 200)
    text = httpx.get(f"{service.url}/metrics", headers=service.headers).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert values["care_work", "cancelled", "job"] >= 1
    assert values["care_requests_total", "/v1/jobs/{id}/cancel", "200", "POST"] >= 1
    assert values["care_workers", "cpu"] >= len(service.workers)
    assert values["care_stored_bytes",] > 0
    assert [word for word in (secret, job.id, dataset_id, "team") if word in text] == []


@cluster_only
def test_the_compose_files_migration_and_health_checks(service, compose, api_image):
    environment = service.environment(service.api.folder) | api_image
    commands = compose["migrate"]["command"], *(compose[name]["healthcheck"]["test"][1:] for name in ("api", "worker"))
    for name, *arguments in commands:
        arguments = [argument.replace("http://127.0.0.1:8000", service.url) for argument in arguments]
        subprocess.run([{"care": CARE, "python": sys.executable}[name], *arguments], env=environment, check=True)
    assert not any(path.is_file() for server in service.servers for path in server.folder.glob("data/**/*"))


@cluster_only
def test_cancelling_frees_the_workers_that_assist(service, client, tmp_path):
    job = client.create_job(upload(client, tmp_path, colour_files(400, seed=3)))

    def assisted():
        with service.store.db.read() as session:
            return session.scalar(select(Assist.status)) == "running"

    processes = until(
        lambda: assisted() and all(worker.attempts() for worker in service.workers) and service.attempts()
    )
    client.cancel(job.id)
    until(lambda: ended(processes), 5)
    client.delete_dataset(job.dataset_id)


@cluster_only
def test_a_registered_s3_prefix(client, s3):
    prefix = f"{s3.BUCKET}/sources/set [{time.time_ns()}]"
    files = colour_files(5) | {"red/broken.png": b"no"}
    for name, data in (files | {"../other/red/a.png": picture()}).items():
        s3.files.pipe_file(f"{prefix}/{name}".replace("/../", "-"), data)
    s3.files.pipe_file(f"{prefix}.zip", zipped(files))
    for source in (prefix, f"{prefix}.zip"):
        dataset = client.wait_for_dataset(client.register(f"s3://{source}").id)
        assert (dataset.images, [skip.file for skip in dataset.skipped]) == (15, ["red/broken.png"])
        client.delete_dataset(dataset.id)
    assert len(s3.files.find(prefix)) == len(files)
    with pytest.raises(ServerError, match="CARE_SOURCE_ROOTS"):
        client.register(f"s3://{s3.BUCKET}/sources-of-others")


def test_a_dataframe_and_several_archives_through_the_client(client, tiny_clip, tmp_path):
    files = colour_files()
    frame = pd.DataFrame({"image": files.values(), "label": [file.partition("/")[0] for file in files]})
    vectors = np.array([COLOURS[true_colour(file)] for file in files]) + np.random.default_rng(0).normal(0, 20, (90, 3))
    result = care_core.clean(frame, server=client, embeddings=vectors, encoders=[tiny_clip], progress=False)
    assert result.corrected["label"].tolist() == [true_colour(file) for file in files]
    assert result.gallery(3)._repr_html_().count("<img") == 3
    assert client.wait_for_dataset(client.upload(frame).id).images == 90
    write_files(tmp_path, files | {"train.zip": zipped(files), "test.zip": zipped(colour_files(1))})
    (tmp_path / "paths.csv").write_text("path,label\n" + "".join(f"{file},{file[0]}\n" for file in list(files)[20:]))
    parts = client.wait_for_dataset(client.upload([tmp_path / "train.zip", tmp_path / "test.zip"]).id)
    listed = client.wait_for_dataset(client.upload(tmp_path / "paths.csv").id)
    assert (parts.splits, listed.images, listed.has_table) == ({"train": 90, "test": 3}, 70, True)
