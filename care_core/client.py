"""A client for the REST API. It does not import torch."""

import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import httpx2 as httpx

from care_core.datasets.sources import folder_members
from care_core.errors import InputError, JobFailedError, ServerError
from care_core.files import write_whole
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.schemas.resources import ACTIVE, RESULT_FILES, DatasetInfo, Frequencies, JobInfo, WorkInfo

Info = TypeVar("Info", bound=WorkInfo)
Watcher = Callable[[WorkInfo], None]

POLL_SECONDS = 0.25
OUTAGE_SECONDS = 120


class Client:
    """
    with Client("http://127.0.0.1:8000") as client:
        job = client.create_job(client.upload("pets.zip").id)
        client.wait(job.id)
        client.download(job.id, "out")
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", timeout: float = 120) -> None:
        self._http = httpx.Client(base_url=url if "://" in url else f"http://{url}", timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(self, path: str | PathLike[str]) -> DatasetInfo:
        """Sends an archive, or a folder as a zip. The server goes on to read it; a job may be created at once."""
        source = Path(path)
        if not source.exists():
            raise InputError(f"There is no file or folder at {str(source)!r}.")
        with _zipped(source) if source.is_dir() else source.open("rb") as stream:
            return DatasetInfo(**self._json("POST", "/v1/datasets", files={"file": (source.resolve().name, stream)}))

    def dataset(self, dataset_id: str) -> DatasetInfo:
        return DatasetInfo(**self._json("GET", f"/v1/datasets/{dataset_id}"))

    def wait_for_dataset(self, dataset_id: str, on_progress: Watcher | None = None) -> DatasetInfo:
        return _poll(lambda: self.dataset(dataset_id), on_progress, None)

    def delete_dataset(self, dataset_id: str) -> None:
        self._json("DELETE", f"/v1/datasets/{dataset_id}")

    def create_job(self, dataset_id: str, **options: Any) -> JobInfo:
        """`options` are the fields of `JobConfig`."""
        body = JobConfig.checked(**options).model_dump(mode="json", exclude_unset=True)
        return JobInfo(**self._json("POST", "/v1/jobs", json=body | {"dataset_id": dataset_id}))

    def job(self, job_id: str) -> JobInfo:
        return JobInfo(**self._json("GET", f"/v1/jobs/{job_id}"))

    def wait(self, job_id: str, on_progress: Watcher | None = None, timeout: float | None = None) -> JobInfo:
        """Returns once the job has succeeded. Raises `JobFailedError` if it failed or was cancelled."""
        return _poll(lambda: self.job(job_id), on_progress, timeout)

    def cancel(self, job_id: str) -> JobInfo:
        return JobInfo(**self._json("POST", f"/v1/jobs/{job_id}/cancel"))

    def delete_job(self, job_id: str) -> None:
        self._json("DELETE", f"/v1/jobs/{job_id}")

    def frequencies(self, job_id: str) -> Frequencies:
        return Frequencies(**self._json("GET", f"/v1/jobs/{job_id}/frequencies"))

    def report(self, job_id: str) -> Report:
        return Report(**self._json("GET", f"/v1/jobs/{job_id}/report.json"))

    def download(self, job_id: str, folder: str | PathLike[str]) -> list[Path]:
        """Writes `labels.csv`, `report.json` and `adapter.safetensors` into the folder."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = [Path(folder, name) for name in RESULT_FILES]
        for path in paths:
            with self._request("GET", f"/v1/jobs/{job_id}/{path.name}") as response:
                write_whole(path, response.iter_bytes())
        return paths

    def _json(self, method: str, path: str, **options: Any) -> Any:
        with self._request(method, path, **options) as response:
            return response.json() if response.read() else None

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    is_problem = response.headers.get("content-type") == "application/problem+json"
                    detail = response.json()["detail"] if is_problem else f"{response.url} gave {response.status_code}."
                    raise ServerError(detail, response.status_code)
                yield response
        except httpx.TransportError as error:
            raise ServerError(
                f"No answer from {self._http.base_url} ({error}). Is `care serve` running?", 503
            ) from None


def _poll(fetch: Callable[[], Info], on_progress: Watcher | None, timeout: float | None) -> Info:
    started = time.monotonic()
    info, answered = fetch(), started
    while True:
        if on_progress:
            on_progress(info)
        if info.status == "succeeded":
            return info
        if info.status not in ACTIVE:
            raise JobFailedError(info.error or "The job was cancelled.")
        if timeout is not None and time.monotonic() - started > timeout:
            raise TimeoutError(f"{info.id} is still {info.status} after {timeout} seconds.")
        time.sleep(POLL_SECONDS)
        try:
            info, answered = fetch(), time.monotonic()
        except ServerError as error:  # The work survives a restart of the server, so the wait does too.
            if error.status < 500 or time.monotonic() - answered > OUTAGE_SECONDS:
                raise


@contextmanager
def _zipped(folder: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as stream:
        with zipfile.ZipFile(stream, "w") as archive:
            for member in folder_members(folder):
                if any(part.startswith(".") for part in member.path.split("/")):
                    continue  # .git and .env are no part of a dataset, and stay on this machine.
                try:
                    with member.open() as source, archive.open(member.path, "w", force_zip64=True) as target:
                        shutil.copyfileobj(source, target)
                except (OSError, UnicodeError) as error:
                    raise InputError(f"{member.path!r} cannot be packed for upload: {error}") from None
        stream.seek(0)
        yield stream
