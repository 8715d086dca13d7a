"""`care clean`, on this machine or through a server."""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

from care_core.cli.display import print_dataset, print_report, progress_bar
from care_core.cli.options import read_flags
from care_core.errors import CareError, InputError
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report


def run(args: argparse.Namespace) -> None:
    clean(args.path, args.out, read_flags(args), args.server)


def clean(path: Path, out: Path, config: JobConfig, server: str | None) -> None:
    if not path.exists():
        raise InputError(f"There is no file or folder at {str(path)!r}.")
    try:  # Find out now, not after an hour's work.
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"Results cannot be written to {str(out)!r}: {error.strerror}.") from None
    if server:
        _clean_remotely(path, out, config, server)
    else:
        from care_core.cli.local import clean_locally

        clean_locally(path, out, config)
    print_report(Report.model_validate_json((out / "report.json").read_bytes()), out)


def _clean_remotely(path: Path, out: Path, config: JobConfig, server: str) -> None:
    from care_core.client import Client

    with Client(server) as client:
        print(f"Uploading {path} to {server}", flush=True)
        dataset = client.upload(path)
        with progress_bar("Dataset") as show:
            dataset = client.wait_for_dataset(dataset.id, show)
        print_dataset(dataset)
        job = client.create_job(dataset.id, **config.model_dump(exclude_unset=True))
        print(f"The server keeps this as dataset {dataset.id} and job {job.id}.", flush=True)
        try:
            with progress_bar("Job") as show:
                client.wait(job.id, show)
        except KeyboardInterrupt:
            with suppress(CareError):
                client.cancel(job.id)
            raise
        client.download(job.id, out)
