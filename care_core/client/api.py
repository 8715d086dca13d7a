"""A method for each thing that the REST API does."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from care_core.client import uploading
from care_core.client.transport import Transport
from care_core.errors import JobFailedError
from care_core.outputs import Output
from care_core.schemas.config import SUPPLIED_FILES, JobOptions
from care_core.schemas.formats import ExportName
from care_core.schemas.predictions import PredictionInfo
from care_core.schemas.reading import ReadOptions
from care_core.schemas.report import Report
from care_core.schemas.resources import ACTIVE, RESULT_FILES, DatasetInfo, FileInfo, Frequencies, JobInfo, WorkInfo
from care_core.schemas.review import DecisionRequest, Imported, ReviewPage, SpotCheck, Step, Verdict

Watcher = Callable[[WorkInfo], None]
Place = str | os.PathLike[str]
Data = Any  # A path or several, a DataFrame, or a Hugging Face or torch dataset.

POLL_SECONDS = 0.25


class Client:
    """
    with Client("http://127.0.0.1:8000") as client:
        job = client.create_job(client.upload("pets.zip").id)
        client.wait(job.id)
        client.download(job.id, "out")

    `key` is an API key. By default, it is the environment's CARE_API_KEY. A method that writes a file replaces only
    one that CARE wrote, unless it is given `overwrite=True`.
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", timeout: float = 120, key: str | None = None) -> None:
        self._transport = Transport(url, key or os.environ.get("CARE_API_KEY"), timeout)
        self._json = self._transport.json

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.http.close()

    def upload(self, path: Data, table: Place | None = None, **options: Any) -> DatasetInfo:
        """Sends a dataset, with a label table if it has one apart. `options` are those of `ReadOptions`.

        `path` is whatever `care_core.clean` takes. The server goes on to read it; a job may be created at once.
        """
        return DatasetInfo(**self._send("/v1/datasets", path, table, options))

    def register(self, source: str, table: Place | None = None, **options: Any) -> DatasetInfo:
        """Like `upload`, for a folder or file on the server, or an s3:// prefix."""
        return DatasetInfo(**self._send("/v1/datasets", None, table, options, {"source": source}))

    def add_images(self, dataset_id: str, path: Data, table: Place | None = None, **options: Any) -> DatasetInfo:
        """Makes a dataset's next version, with further images."""
        return self.new_version(dataset_id, path, table, replace=False, **options)

    def new_version(
        self,
        dataset_id: str,
        path: Data = None,
        table: Place | None = None,
        *,
        replace: bool = True,
        remove: Sequence[str] = (),
        **options: Any,
    ) -> DatasetInfo:
        """Makes a dataset's next version, from all of it at `path`, from a `table` alone, or by removing files."""
        change = {"replace": replace and path is not None, "remove": list(remove)}
        return DatasetInfo(**self._send(f"/v1/datasets/{dataset_id}/versions", path, table, options, change))

    def read_again(self, dataset_id: str, table: Place | None = None, **options: Any) -> DatasetInfo:
        """Has a dataset read with other options, or a table. Unless it had failed, the result is its next version."""
        body = ReadOptions.checked(**options).model_dump(exclude_unset=True)
        if table is not None:
            body["table_upload"] = uploading.send(self._transport, Path(table))
        return DatasetInfo(**self._json("POST", f"/v1/datasets/{dataset_id}/read", json=body))

    def dataset(self, dataset_id: str) -> DatasetInfo:
        return DatasetInfo(**self._json("GET", f"/v1/datasets/{dataset_id}"))

    def wait_for_dataset(self, dataset_id: str, on_progress: Watcher | None = None) -> DatasetInfo:
        return _poll(lambda: self.dataset(dataset_id), on_progress, None)

    def add_file(self, dataset_id: str, path: Place) -> FileInfo:
        """Gives the dataset a file of embeddings or predictions for its jobs, once it has been read."""
        self.wait_for_dataset(dataset_id)
        form = {"upload": (None, uploading.send(self._transport, Path(path)))}
        return FileInfo(**self._json("POST", f"/v1/datasets/{dataset_id}/files", files=form))

    def delete_file(self, dataset_id: str, file_id: str) -> None:
        self._transport.request("DELETE", f"/v1/datasets/{dataset_id}/files/{file_id}")

    def image(self, dataset_id: str, position: int, size: int = 256, whole: bool = False) -> bytes:
        """A JPEG with at most `size` pixels on a side. For a box it is the crop, unless `whole` is set."""
        route = f"/v1/datasets/{dataset_id}/images/{position}"
        return self._transport.request("GET", route, params={"size": size, "whole": whole}).content

    def delete_dataset(self, dataset_id: str) -> None:
        self._transport.request("DELETE", f"/v1/datasets/{dataset_id}")

    def create_job(self, dataset_id: str, **options: Any) -> JobInfo:
        """`options` are the fields of `JobOptions`. Give a file of embeddings or predictions by id or `Path`."""
        body = JobOptions.checked(**self._with_files(dataset_id, options)).model_dump(mode="json", exclude_unset=True)
        return JobInfo(**self._json("POST", "/v1/jobs", json=body | {"dataset_id": dataset_id}))

    def clean_again(self, job_id: str, **options: Any) -> JobInfo:
        """A new job with this one's options, except for those given."""
        body = self._with_files(self.job(job_id).dataset_id, options)
        return JobInfo(**self._json("POST", f"/v1/jobs/{job_id}/again", json=body))

    def job(self, job_id: str) -> JobInfo:
        return JobInfo(**self._json("GET", f"/v1/jobs/{job_id}"))

    def wait(self, job_id: str, on_progress: Watcher | None = None, timeout: float | None = None) -> JobInfo:
        """Returns once the job has succeeded. Raises `JobFailedError` if it failed or was cancelled."""
        return _poll(lambda: self.job(job_id), on_progress, timeout)

    def cancel(self, job_id: str) -> JobInfo:
        return JobInfo(**self._json("POST", f"/v1/jobs/{job_id}/cancel"))

    def delete_job(self, job_id: str) -> None:
        self._transport.request("DELETE", f"/v1/jobs/{job_id}")

    def frequencies(self, job_id: str) -> Frequencies:
        return Frequencies(**self._json("GET", f"/v1/jobs/{job_id}/frequencies"))

    def report(self, job_id: str) -> Report:
        return Report(**self._json("GET", f"/v1/jobs/{job_id}/report.json"))

    def download(self, job_id: str, folder: Place, overwrite: bool = False) -> list[Path]:
        """Writes `labels.csv`, `report.json` and `adapter.safetensors` into the folder."""
        Output(overwrite).check(*(Path(folder, name) for name in RESULT_FILES))
        Path(folder).mkdir(parents=True, exist_ok=True)
        written = [self.save(job_id, name, folder, overwrite) for name in RESULT_FILES[:2]]
        further = Report.model_validate_json(written[1].read_bytes()).files[2:]  # An audit alone leaves no adapter.
        return written + [self.save(job_id, name, folder, overwrite) for name in further]

    def save(self, job_id: str, name: str, target: Place, overwrite: bool = False) -> Path:
        """Writes one of a job's files, such as `report.html` or `model-card.md`, to a path or into a folder."""
        return self._transport.save(f"/v1/jobs/{job_id}/{name}", Path(target), overwrite)

    def export(
        self, job_id: str, name: ExportName, target: Place, changed_only: bool = False, overwrite: bool = False
    ) -> Path:
        """Writes the corrected dataset in another format, to a path or into a folder."""
        route = f"/v1/jobs/{job_id}/exports/{name}"
        return self._transport.save(route, Path(target), overwrite, changed_only=changed_only)

    def onnx(self, job_id: str, target: Place, overwrite: bool = False) -> Path:
        """Has a worker convert the job's model, and writes `model.onnx` to a path or into a folder."""
        _check_target(target, "model.onnx", overwrite)
        self._transport.request("POST", route := f"/v1/jobs/{job_id}/onnx")
        _poll(lambda: WorkInfo(**self._json("GET", route)), None, None)
        return self.save(job_id, "model.onnx", target, overwrite)

    def predict(
        self,
        job_id: str,
        path: Place,
        target: Place,
        table: Place | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> PredictionInfo:
        """Has the job's model label new images, or check labelled ones, and writes their `labels.csv` to `target`."""
        _check_target(target, "labels.csv", overwrite, path, table)
        route = f"/v1/predictions/{self._send(f'/v1/jobs/{job_id}/predictions', Path(path), table, options)['id']}"
        info = _poll(lambda: PredictionInfo(**self._json("GET", route)), None, None)
        self._transport.save(f"{route}/labels.csv", Path(target), overwrite)
        return info

    def review(self, job_id: str, holder: str | None = None, **query: Any) -> ReviewPage:
        """`query` holds the fields of `GridQuery`. A `holder` is handed images that no other reviewer has in view."""
        params = {name: value for name, value in query.items() if value is not None}
        method, route = ("POST", f"claims/{holder}") if holder else ("GET", "review")
        return ReviewPage(**self._json(method, f"/v1/jobs/{job_id}/{route}", params=params))

    def decide(self, job_id: str, verdict: Verdict, **fields: Any) -> Step:
        """`fields` are `files`, `positions` or `selection`, and the other fields of `DecisionRequest`."""
        body = DecisionRequest.checked(verdict=verdict, **fields).model_dump(exclude_unset=True)
        return Step(**self._json("POST", f"/v1/jobs/{job_id}/decisions", json=body))

    def import_decisions(self, job_id: str, table: Place, **fields: Any) -> Imported:
        """Records a table's decisions as one step. `fields` are `new_classes`, `reviewer` and reading options."""
        files = {"table": (Path(table).name, Path(table).read_bytes())}
        return Imported(**self._json("POST", f"/v1/jobs/{job_id}/decisions/import", data=fields, files=files))

    def undo(self, job_id: str, step_id: str) -> None:
        self._transport.request("DELETE", f"/v1/jobs/{job_id}/decisions/{step_id}")

    def redo(self, job_id: str, step_id: str) -> None:
        self._transport.request("POST", f"/v1/jobs/{job_id}/decisions/{step_id}/redo")

    def spot_check(self, job_id: str, draw: bool = False) -> SpotCheck:
        """The estimate from the answers to the sample. `draw` takes a new sample first."""
        return SpotCheck(**self._json("POST" if draw else "GET", f"/v1/jobs/{job_id}/spot-check"))

    def _send(self, route: str, data: Data, table: Place | None, options: dict[str, Any], more: Any = ()) -> Any:
        reading, ids = ReadOptions.checked(**options), dict[str, str]()
        with ExitStack() as stack:
            # A field among the files makes the form a multipart one, even if it is empty.
            files: dict[str, Any] = {"source": (None, "")}
            if table is not None:
                files["table"] = Path(table).name, stack.enter_context(Path(table).open("rb"))
            if data is not None:
                ids, reading = uploading.send_dataset(self._transport, data, reading)
            fields = reading.model_dump(exclude_defaults=True) | dict(more) | ids
            return self._json("POST", route, data=fields, files=files)

    def _with_files(self, dataset_id: str, options: dict[str, Any]) -> dict[str, Any]:
        """The options, with the id of an added file in the place of each path."""
        paths = {name: path for name in SUPPLIED_FILES if isinstance(path := options.get(name), os.PathLike)}
        return options | {name: self.add_file(dataset_id, path).id for name, path in paths.items()}


def _check_target(target: Place, name: str, overwrite: bool, *inputs: Place | None) -> None:
    output = Output(overwrite, [Path(given) for given in inputs if given])
    output.check(Path(target, name) if Path(target).is_dir() else Path(target))


def _poll[Info: WorkInfo](fetch: Callable[[], Info], on_progress: Watcher | None, timeout: float | None) -> Info:
    started = time.monotonic()
    while True:
        info = fetch()
        if on_progress:
            on_progress(info)
        if info.status == "succeeded":
            return info
        if info.status not in ACTIVE:
            raise JobFailedError(info.error or "The job was cancelled.")
        if timeout is not None and time.monotonic() - started > timeout:
            raise TimeoutError(f"{info.id} is still {info.status} after {timeout} seconds.")
        time.sleep(POLL_SECONDS)
