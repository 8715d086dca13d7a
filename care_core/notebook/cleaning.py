"""The call itself."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from care_core.client import Client
from care_core.client.uploading import as_paths
from care_core.datasets.objects import in_memory
from care_core.datasets.objects.base import InMemory
from care_core.errors import InputError
from care_core.notebook.progress import Bar
from care_core.notebook.result import Cleaned, CleanedTags
from care_core.notebook.running import Here, OnServer, Runner
from care_core.schemas.config import SUPPLIED_FILES, JobOptions
from care_core.schemas.reading import ReadOptions
from care_core.schemas.resources import DatasetInfo


def clean(
    data: Any,
    *,
    server: str | Client | None = None,
    table: str | os.PathLike[str] | None = None,
    embeddings: ArrayLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Cleaned:
    """Cleans a dataset's labels, or audits its images if it has none. The data is not changed.

    Args:
        data: a path or several, a pandas DataFrame, a Hugging Face Dataset or DatasetDict, or a torch dataset.
        server: a service's URL, or a `Client`. Without one, the work is done in this process.
        table: for a path, a label table apart from the images.
        embeddings: [N, D], your own for each row, to be used beside the encoders'.
        progress: whether to show a bar.
        options: reading options and job options. `predictions` may also be an array [N, C], and `embeddings_file`
            and `predictions_file` are paths.
    """
    reading = ReadOptions.checked(**{name: options.pop(name) for name in ReadOptions.model_fields if name in options})
    files = {name: Path(path) for name in SUPPLIED_FILES if (path := options.pop(name, None))}
    arrays = {"embeddings": embeddings}
    if not isinstance(options.get("predictions", {}), dict):
        arrays["predictions"] = options.pop("predictions")
    arrays = {name: array for name, array in arrays.items() if array is not None}
    config, paths = JobOptions.checked(**options), as_paths(data)
    held = None if paths else in_memory(data, reading)
    if (paths and arrays) or (held and table):
        raise InputError("table goes with a path, and arrays with rows in memory. For a path, give embeddings_file.")
    runner: Runner = OnServer(server) if server else Here()
    with tempfile.TemporaryDirectory() as scratch, Bar(progress) as bar:
        if held:
            for name, array in arrays.items():
                _check_rows(name, np.asarray(array), held)
            with (packed := Path(scratch, f"{type(data).__name__}.zip")).open("wb") as stream:
                names, reading = held.pack(stream, bar.counting("Packing images", len(held.labels)))
            paths = [packed]
            files |= {f"{name}_file": _saved(Path(scratch), name, array, names, held) for name, array in arrays.items()}
        runner.run(paths, Path(table) if table else None, reading, config, files, bar.show)
    for line in _remarks(runner.dataset):
        print(line, file=sys.stderr)
    return (CleanedTags if runner.dataset.task == "tags" else Cleaned)(runner, held, paths)


def _remarks(dataset: DatasetInfo) -> list[str]:
    """What the reading did or left out."""
    left_out: list[Any] = [*(skip for skip in dataset.skipped if not skip.used), *dataset.unmatched]
    such_as = [
        f"{len(left_out):,} files or rows were not used, such as {one.file!r}: {one.reason}." for one in left_out[:1]
    ]
    return [*dataset.notes, *such_as]


def _check_rows(name: str, array: np.ndarray[Any, Any], held: InMemory) -> None:
    rows, width = len(held.labels), len(held.classes()) if name == "predictions" else None
    if array.ndim != 2 or array.dtype.kind not in "fiu" or array.shape != (rows, width or array.shape[1]):
        raise InputError(f"{name} must be numbers of the shape ({rows}, {width or 'D'}), not {array.shape}.")


def _saved(folder: Path, name: str, array: Any, files: Sequence[str], held: InMemory) -> Path:
    classes: dict[str, Any] = {"classes": list(held.classes())} if name == "predictions" else {}
    np.savez(path := folder / f"{name}.npz", files=files, values=np.asarray(array), **classes)
    return path
