"""What `care_core.clean` returns. N rows, in the order of the input; C classes."""

import os
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from care_core.datasets.objects.base import InMemory, row_of
from care_core.notebook import display
from care_core.notebook.running import Runner
from care_core.schemas.formats import ExportName
from care_core.schemas.report import Report

_LABELS = ("given_label", "label", "suggested_label")


class Cleaned:
    """
    Attributes:
        table: a DataFrame with the columns of `labels.csv`. For rows in memory it has their index and their own kind
            of labels, and a row that could not be read has the action `skipped`, and a `reason`.
        report: the figures of `report.json`. A notebook shows them with their charts when it shows the result.
        dataset_id, job_id: by which a server knows them.
    """

    def __init__(self, runner: Runner, held: InMemory | None, paths: Sequence[Path]) -> None:
        self._runner, self._held, self._paths = runner, held, paths
        self.dataset_id, self.job_id = runner.dataset.id, runner.job_id
        self.report = Report.model_validate_json(self._file("report.json"))
        # Rows and probabilities are taken together, since people may go on deciding on a server.
        self._results = self._exported("parquet", self._read_rows)
        self._scored, self._chances = (list[str](), np.zeros((len(self._results), 0), np.float32))
        if not self.report.audit_only:
            self._scored, self._chances = self._exported("probabilities", _probabilities)
        self._stored = held.classes() if held else {}
        self._rows = (
            np.array([row_of(file) for file in self._results["file"]]) if held else self._results.index.to_numpy()
        )
        self.table = self._in_own_terms(held) if held else self._results.copy()

    @cached_property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._stored, *self._scored])) if self._scored else []

    @property
    def classes(self) -> list[Any]:
        """[C]: the order of the columns of `soft_labels`. Numbered classes keep their numbers."""
        is_numbered = bool(self._held and self._held.class_names)
        return self._names if is_numbered else [self._stored.get(name, name) for name in self._names]

    @cached_property
    def soft_labels(self) -> NDArray[np.float32]:
        """[N, C]: the probability that each class is the true one. A skipped row has zeros."""
        table, columns = np.zeros((len(self.table), len(self._names)), np.float32), pd.Index(self._names)
        table[np.ix_(self._rows, columns.get_indexer(self._scored))] = self._chances
        return table[list(self._held.firsts)] if self._held and self._held.firsts else table

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        """[N]: for training, the probability that each `label` is right. It is 0 for what should not be trained on."""
        results, weights = self._results, np.zeros(len(self.table), np.float32)
        taught = np.flatnonzero(
            results["label"].notna() & (results["split"] == "train") & (results["action"] != "drop")
        )
        weights[self._rows[taught]] = self._chance_of_label(taught)
        return weights

    @cached_property
    def corrected(self) -> Any:
        """A copy of the data with its labels corrected. For a path, the path of a copy in the temporary folder."""
        if not self._held:
            return self._corrected_files(Path(tempfile.mkdtemp(prefix="care-corrected-")))
        if self._held.has_votes:
            return self._held.with_consensus(
                [None if pd.isna(label) else label for label in self.table["label"].tolist()]
            )
        rows = zip(self._rows.tolist(), self._results["label"], self._results["given_label"], strict=True)
        changed = {row: self._as_stored(label) for row, label, given in rows if label != given}
        return self._held.relabelled({row: label for row, label in changed.items() if label is not None})

    def gallery(self, count: int = 24) -> display.Html:
        """The images that are most worth a look, for a notebook to show."""
        titles = [f"row {label}" for label in self.table.index[self._rows]] if self._held else self._results["file"]
        pictures = self._runner.doubtful(count, display.SIDE)
        return display.gallery((titles[item.position], item, jpeg) for item, jpeg in pictures)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
        """Writes `labels.csv`, the report and the adapter, as `care clean` does."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        return [self._runner.save(name, Path(folder), overwrite) for name in (*self.report.files, "report.html")]

    def export(
        self, name: ExportName, target: str | os.PathLike[str], changed_only: bool = False, overwrite: bool = False
    ) -> Path:
        """Writes the corrected dataset in another format, to a path or into a folder."""
        return self._runner.export(name, Path(target), changed_only, overwrite)

    def _repr_html_(self) -> str:
        return display.framed(self._file("report.html").decode())

    def __repr__(self) -> str:
        report = self.report
        return (
            f"<Cleaned: {report.images:,} images, {report.changed:,} changed, {report.actions['review']:,} to review>"
        )

    def _read_rows(self, path: Path) -> Any:
        return pd.read_parquet(path)

    def _as_stored(self, label: Any) -> Any:
        """A label of the results as the data would hold it, or None."""
        return self._stored.get(label, label) if isinstance(label, str) else None

    def _chance_of_label(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        labels = pd.Index(self._scored).get_indexer(self._results["label"].iloc[rows])
        return np.asarray(self._chances[rows, labels])

    def _file(self, name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return self._runner.save(name, Path(folder)).read_bytes()

    def _exported[Value](self, name: ExportName, read: Callable[[Path], Value]) -> Value:
        with tempfile.TemporaryDirectory() as folder:
            return read(self._runner.export(name, Path(folder)))

    def _in_own_terms(self, held: InMemory) -> Any:
        count = len(held.labels)
        index = held.data.index if isinstance(held.data, pd.DataFrame) else pd.RangeIndex(count)
        table = self._results.set_axis(self._rows).reindex(held.firsts or range(count))
        reasons = table.index.map({row_of(skip.file): skip.reason for skip in self.report.skipped}).astype("str")
        table, skipped = table.reset_index(drop=True), table["action"].isna().tolist()
        for column in _LABELS:
            labels = list(map(self._as_stored, table[column]))
            if column != "suggested_label":
                labels = [own if gone else label for own, gone, label in zip(held.labels, skipped, labels, strict=True)]
            table[column] = pd.Series(labels, dtype=object).convert_dtypes()
        twins = [index[row_of(file)] if isinstance(file, str) else None for file in table["duplicate_of"]]
        table["duplicate_of"], table["action"] = pd.Series(twins, dtype=object), table["action"].fillna("skipped")
        table["reason"] = reasons.str.replace("the file is empty", "there is no such image").where(skipped)
        return table.set_axis(index)

    def _corrected_files(self, folder: Path) -> Path:
        """The user's own table or label files if the labels came in such, and else class folders."""
        dataset = self._runner.dataset
        own = [dataset.layout] if dataset.task == "boxes" else ["table", "folders", "imagefolder"]
        file = self._runner.export(next(name for name in own if name in dataset.exports), folder)
        if file.suffix != ".zip" or not self._paths[0].is_dir():
            return file
        with zipfile.ZipFile(file) as archive:
            archive.extractall(unpacked := folder / self._paths[0].resolve().name)
        file.unlink()
        return unpacked


class CleanedTags(Cleaned):
    """Each label is a list of tags, and `soft_labels` has each tag's own probability."""

    def _read_rows(self, path: Path) -> Any:
        import pyarrow.parquet as pq

        rows = pq.read_table(path)
        lists = {name: pd.Series(rows[name].to_pylist(), dtype=object) for name in (*_LABELS, "added", "removed")}
        return rows.to_pandas().assign(**lists)

    def _as_stored(self, label: Any) -> Any:
        return label if isinstance(label, list) else None

    def _chance_of_label(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        chosen = np.array([np.isin(self._scored, tags) for tags in self._results["label"].iloc[rows]], bool)
        chances = self._chances[rows]
        whole: NDArray[np.float32] = np.where(chosen.reshape(chances.shape), chances, 1 - chances).prod(1)
        return whole


def _probabilities(path: Path) -> tuple[list[str], NDArray[np.float32]]:
    with np.load(path) as arrays:
        return arrays["classes"].tolist(), arrays["probabilities"]
