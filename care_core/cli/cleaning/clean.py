"""`care clean`, on this machine or through a server."""

import argparse
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from care_core.cli.display import print_dataset, print_report, progress_bar
from care_core.cli.options import read_flags, read_options
from care_core.datasets.scanning.documents import CORRECTED
from care_core.errors import CareError, InputError
from care_core.outputs import Output
from care_core.schemas.config import JobConfig
from care_core.schemas.reading import EXPORT_FILES, ExportName, ReadOptions
from care_core.schemas.report import Report
from care_core.schemas.resources import RESULT_FILES, DatasetInfo

REPORT_PAGE, EXPORTS = "report.html", "exports"


@dataclass(frozen=True)
class Order:
    path: Path
    out: Path
    config: JobConfig
    options: ReadOptions = field(default_factory=ReadOptions)
    table: Path | None = None
    exports: Sequence[ExportName] = ()
    changed_only: bool = False
    overwrite: bool = False

    @property
    def output(self) -> Output:
        return Output(self.overwrite, (self.path, self.table))

    def targets(self) -> list[Path]:
        """The files that may be replaced. The name of a corrected table is known only once the dataset is read."""
        exports = [self.out / EXPORTS / EXPORT_FILES[name] for name in self.exports]
        tables = (self.out / EXPORTS).glob(f"*{CORRECTED}*") if "table" in self.exports else ()
        return [*(self.out / name for name in (*RESULT_FILES, REPORT_PAGE)), *exports, *tables]

    @property
    def exports_folder(self) -> Path:
        """A folder of their own, so that a `csv` of the changed rows does not replace `labels.csv`."""
        folder = self.out / EXPORTS
        folder.mkdir(exist_ok=True)
        return folder

    def check_exports(self, dataset: DatasetInfo) -> None:
        if "table" in self.exports and not dataset.has_table:
            raise InputError("--export table: the dataset came with no table. Use csv instead.")


def run(args: argparse.Namespace) -> None:
    config, options = read_flags(args), read_options(args)
    order = Order(args.path, args.out, config, options, args.labels, args.export, args.changed_only, args.overwrite)
    clean(order, args.server)


def clean(order: Order, server: str | None) -> None:
    for path in filter(None, (order.path, order.table)):
        if not path.exists():
            raise InputError(f"There is no file or folder at {str(path)!r}.")
    check_out(order)
    if server:
        written = _clean_remotely(order, server)
    else:
        from care_core.cli.cleaning.local import clean_locally

        written = clean_locally(order)
    print_report(Report.model_validate_json((order.out / "report.json").read_bytes()))
    print(f"Wrote {', '.join(str(path.relative_to(order.out)) for path in written)} to {order.out}")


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


def _clean_remotely(order: Order, server: str) -> list[Path]:
    from care_core.client import Client

    with Client(server) as client:
        print(f"Uploading {order.path} to {server}", flush=True)
        dataset = client.upload(order.path, order.table, **order.options.model_dump())
        with progress_bar("Dataset") as show:
            dataset = client.wait_for_dataset(dataset.id, show)
        print_dataset(dataset)
        order.check_exports(dataset)
        job = client.create_job(dataset.id, **order.config.model_dump(exclude_unset=True))
        print(f"The server keeps this as dataset {dataset.id} and job {job.id}.", flush=True)
        try:
            with progress_bar("Job") as show:
                client.wait(job.id, show)
        except KeyboardInterrupt:
            with suppress(CareError):
                client.cancel(job.id)
            raise
        return [
            *client.download(job.id, order.out, order.overwrite),
            client.save(job.id, REPORT_PAGE, order.out, order.overwrite),
            *(
                client.export(job.id, name, order.exports_folder, order.changed_only, order.overwrite)
                for name in order.exports
            ),
        ]
