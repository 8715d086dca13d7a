"""The API under load, on the embedded default or, with --cluster, on PostgreSQL, Redis and S3 with a key.

python -m benchmarks.performance.load upload     its peak memory while a 5 GB upload is broken and resumed
python -m benchmarks.performance.load polling    its latency while 200 clients poll a running job once a second
"""

import argparse
import asyncio
import hashlib
import random
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2 as httpx
import numpy as np

from benchmarks.harness.processes import until
from benchmarks.harness.samples import colour_files, zipped
from benchmarks.harness.servers import HOST, Deployment, cluster, cluster_settings
from care_core.client import uploading
from care_core.client.transport import Transport
from care_core.service.datasets import uploads

BREAKS = {0.2: "connection", 0.5: "API", 0.8: "connection"}  # What fails, at which share of the file.


def peak_bytes(server):
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])


def upload(deployment, args):
    api, peaks, sent = deployment.serve("--no-worker").wait(), [], 0
    size, block = int(args.gigabytes * 1e9), random.Random(0).randbytes(10**6)
    with (path := deployment.folder / "large").open("wb") as stream:
        for number in range(size // len(block)):
            stream.write(number.to_bytes(8) + block[8:])
    breaks, pool = dict(BREAKS), ThreadPoolExecutor(1)

    class Breaking(httpx.SyncByteStream):
        def __init__(self, request):
            self._body, self._offset = request.stream, int(request.headers["upload-offset"])

        def __iter__(self):
            nonlocal sent
            for chunk in self._body:
                yield chunk
                sent, self._offset = sent + len(chunk), self._offset + len(chunk)
                if breaks and self._offset > min(breaks) * size:
                    if breaks.pop(min(breaks)) == "connection":
                        raise httpx.WriteError("cut")
                    peaks.append(peak_bytes(api))
                    api.kill()
                    pool.submit(api.start)

    def hook(request):
        if request.method == "PATCH":
            request.stream = Breaking(request)

    uploading.PART_BYTES = size  # The rest of the file in each request, which is the hardest case for the API.
    transport, started = Transport(deployment.url, deployment.key, 120), time.perf_counter()
    transport.http.event_hooks["request"].append(hook)
    upload_id = uploading.send(transport, path)
    seconds, peak = time.perf_counter() - started, max(*peaks, peak_bytes(api))
    with (
        deployment.store.blobs.open(*uploads.describe(deployment.store, upload_id).parts) as kept,
        path.open("rb") as file,
    ):
        assert hashlib.file_digest(kept, "sha256").digest() == hashlib.file_digest(file, "sha256").digest()
    assert not breaks
    print(f"{size / 1e9:g} GB in {seconds:.0f} s, with {len(BREAKS)} breaks and {(sent - size) / 1e6:.0f} MB resent.")
    print(f"It is stored byte for byte. The API's peak memory was {peak / 1e6:.0f} MB.")


async def poll(deployment, job_id, seconds, delay):
    """One client on a connection of its own. Latency counts from when a request was due, not from when it left."""
    headers = "".join(f"{name}: {value}\r\n" for name, value in (deployment.headers | {"Host": HOST}).items())
    request, latencies, start = (
        f"GET /v1/jobs/{job_id} HTTP/1.1\r\n{headers}\r\n".encode(),
        [],
        time.monotonic() + delay,
    )
    await asyncio.sleep(delay)
    # Plain sockets, since an HTTP library would take more of the shared cores than the API does.
    reader, writer = await asyncio.open_connection(HOST, httpx.URL(deployment.url).port)
    for second in range(seconds):
        await asyncio.sleep(start + second - time.monotonic())
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        latencies.append(time.monotonic() - start - second)
        assert b'"status":"running"' in body, body
    writer.close()
    return latencies


def polling(deployment, args):
    api = deployment.serve(*["--no-worker"] * args.cluster)
    if args.cluster:
        deployment.worker()
    (archive := deployment.folder / "images.zip").write_bytes(zipped(colour_files(40 * args.seconds + 100)))
    with deployment.wait().client() as client:
        job = client.create_job(client.upload(archive).id)
        until(lambda: client.job(job.id).progress > 0.01, 600)

    async def everyone():
        rng = random.Random(0)
        return await asyncio.gather(
            *(poll(deployment, job.id, args.seconds, rng.random()) for _ in range(args.clients))
        )

    def spent():
        return np.array([sum(process.cpu_times()[:2]) for process in (api.family()[0], *deployment.attempts()[:1])])

    before, latencies = spent(), 1000 * np.ravel(asyncio.run(everyone()))
    api_seconds, job_seconds = spent() - before
    middle, high, most = np.percentile(latencies, [50, 99, 100])
    print(f"{len(latencies):,} requests: median {middle:.1f} ms, p99 {high:.1f} ms, longest {most:.0f} ms.")
    print(f"The API took {1000 * api_seconds / len(latencies):.2f} ms of CPU for each.")
    print(f"The job used {job_seconds / args.seconds:.1f} cores meanwhile.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("test", choices=["upload", "polling"])
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("--gigabytes", type=float, default=5, help="The temp folder needs twice as much.")
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = cluster_settings(*stack.enter_context(cluster(folder))) if args.cluster else {}
        {"upload": upload, "polling": polling}[args.test](stack.enter_context(Deployment(folder, **settings)), args)


if __name__ == "__main__":
    main()
