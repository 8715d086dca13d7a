"""What `care clean` has been asked to do, and the files that it may write."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from care_core.datasets.scanning.documents import CORRECTED
from care_core.errors import InputError
from care_core.outputs import Output
from care_core.schemas.config import SUPPLIED_FILES, JobOptions
from care_core.schemas.formats import EXPORT_FILES, ExportName, check_export
from care_core.schemas.reading import ReadOptions
from care_core.schemas.resources import RESULT_FILES, DatasetInfo

REPORT_PAGE, EXPORTS = "report.html", "exports"


@dataclass(frozen=True)
class Order:
    paths: Sequence[Path]
    out: Path
    config: JobOptions
    options: ReadOptions = field(default_factory=ReadOptions)
    table: Path | None = None
    exports: Sequence[ExportName] = ()
    changed_only: bool = False
    overwrite: bool = False
    version_of: str | None = None

    @property
    def output(self) -> Output:
        return Output(self.overwrite, (*self.paths, self.table, *self.supplied.values()))

    @property
    def supplied(self) -> dict[str, Path]:
        """The files of embeddings and predictions, by option."""
        return {name: Path(path) for name in SUPPLIED_FILES if (path := getattr(self.config, name))}

    def targets(self) -> list[Path]:
        """The files that may be replaced. The name of a corrected table is known only once the dataset is read."""
        exports = [self.out / EXPORTS / EXPORT_FILES[name] for name in self.exports]
        exports += [path.with_suffix(".zip") for path in exports if path.suffix == ".json"]  # Several files of boxes.
        tables = (self.out / EXPORTS).glob(f"*{CORRECTED}*") if "table" in self.exports else ()
        return [*(self.out / name for name in (*RESULT_FILES, REPORT_PAGE)), *exports, *tables]

    @property
    def exports_folder(self) -> Path:
        """A folder of their own, so that a `csv` of the changed rows does not replace `labels.csv`."""
        folder = self.out / EXPORTS
        folder.mkdir(exist_ok=True)
        return folder

    def check_exports(self, dataset: DatasetInfo) -> None:
        for name in self.exports:
            check_export(name, dataset.task)
        if "table" in self.exports and not dataset.has_table:
            raise InputError("--export table: the dataset came with no table. Use csv instead.")
        if "probabilities" in self.exports and not dataset.classes:
            raise InputError("--export probabilities: the dataset has no labels, so it has no classes.")


def check_out(order: Order) -> None:
    """Finds out now, not after an hour's work."""
    order.output.check(*order.targets())
    out, exports = order.out.resolve(), order.out / EXPORTS
    try:
        out.mkdir(parents=True, exist_ok=True)
        for folder in (out, exports) if order.exports and exports.exists() else (out,):
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Results cannot be written to {str(order.out)!r}: {error.strerror}.") from None
