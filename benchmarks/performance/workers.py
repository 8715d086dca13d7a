"""Times one job's embedding on one worker and on two, each held to a core, on PostgreSQL, Redis and S3.

python -m benchmarks.performance.workers DATA
"""

import argparse
import os
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks.harness.samples import zipped
from benchmarks.harness.servers import Deployment, cluster, cluster_settings


def timed(folder, servers, archive, cores, preset):
    # Every size is shared out, so that a short run measures what a large dataset gets by default.
    settings = cluster_settings(*servers) | {"small_job_images": 0, "device": "cpu"}
    with Deployment(folder, **settings) as deployment, deployment.client() as client:
        deployment.serve("--no-worker")
        for core in cores:
            deployment.worker("taskset", "--cpu-list", core)
        deployment.wait()
        dataset = client.wait_for_dataset(client.upload(archive).id)
        started, job = time.perf_counter(), client.create_job(dataset.id, preset=preset)
        while client.job(job.id).progress < 0.9 and not client.job(job.id).error:
            time.sleep(2)  # The client's own polling would take from the workers' cores.
        client.wait(job.id)
        seconds, report = time.perf_counter() - started, client.report(job.id)
        labels = client.save(job.id, "labels.csv", folder).read_bytes()
    print(
        f"{len(cores)} worker(s): {report.embedded} images in {report.seconds['embed']:.1f} s; the job {seconds:.1f} s"
    )
    return report.seconds["embed"], seconds, labels


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="The folder that holds cifar10n.zip.")
    parser.add_argument("--images", type=int, default=1500)
    parser.add_argument("--preset", default="balanced")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    with zipfile.ZipFile(args.data / "cifar10n.zip") as source:
        names = sorted(name for name in source.namelist() if not name.endswith("/"))[: args.images]
        files = {f"{number % 10}/{Path(name).name}": source.read(name) for number, name in enumerate(names)}
    with tempfile.TemporaryDirectory() as scratch, cluster(folder := Path(scratch)) as servers:
        (archive := folder / "images.zip").write_bytes(zipped(files))
        two, one = (timed(folder / str(count), servers, archive, cores[:count], args.preset) for count in (2, 1))
    print(
        f"Two workers embed {one[0] / two[0]:.2f} times as fast as one; the whole job is {one[1] / two[1]:.2f} times."
    )
    print(f"The two runs' labels.csv are {'equal' if one[2] == two[2] else 'NOT equal'}.")


if __name__ == "__main__":
    main()
