"""`care clean`, on this machine or through a server."""

import argparse
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from care_core.cli.cleaning.order import REPORT_PAGE, Order, check_out
from care_core.cli.display import print_dataset, print_report, progress_bar
from care_core.cli.options import read_flags, read_options
from care_core.errors import CareError, CheckFailedError, InputError
from care_core.schemas.report import Report


def run(args: argparse.Namespace) -> None:
    config, options = read_flags(args), read_options(args)
    order = Order(args.paths, args.out, config, options, args.labels, args.export, args.changed_only, args.overwrite)
    _check(clean(replace(order, version_of=args.version_of), args.server), args.max_noise, args.fail_on_leak)


def _check(report: Report, max_noise: float | None, fail_on_leak: bool) -> None:
    failures = []
    if max_noise is not None and report.estimated_noise_rate > max_noise:
        failures.append(
            f"About {report.estimated_noise_rate:.2%} of the labels were wrong, and --max-noise is {max_noise:.2%}."
        )
    if fail_on_leak and (leaks := sum(check.count for check in report.audit if check.kind == "leak")):
        failures.append(f"{leaks:,} images are part of a leak between the splits.")
    if failures:
        raise CheckFailedError(" ".join(failures))


def clean(order: Order, server: str | None) -> Report:
    if order.version_of and not server:
        raise InputError("--version-of needs --server, since only a service keeps datasets.")
    for path in filter(None, (*order.paths, order.table, *order.supplied.values())):
        if not path.exists():
            raise InputError(f"There is no file or folder at {str(path)!r}.")
    check_out(order)
    if server:
        written = _clean_remotely(order, server)
    else:
        from care_core.cli.cleaning.local import clean_locally

        written = clean_locally(order)
    print_report(report := Report.model_validate_json((order.out / "report.json").read_bytes()))
    print(f"Wrote {', '.join(str(path.relative_to(order.out)) for path in written)} to {order.out}")
    return report


def _clean_remotely(order: Order, server: str) -> list[Path]:
    from care_core.client import Client

    with Client(server) as client:
        print(f"Uploading {', '.join(map(str, order.paths))} to {server}", flush=True)
        if order.version_of:
            latest = [one for one in client.dataset(order.version_of).versions if one.status != "failed"]
            send: Any = partial(client.new_version, latest[-1].id if latest else order.version_of)
        else:
            send = client.upload
        dataset = send(order.paths, order.table, **order.options.model_dump())
        with progress_bar("Dataset") as show:
            dataset = client.wait_for_dataset(dataset.id, show)
        print_dataset(dataset)
        order.check_exports(dataset)
        job = client.create_job(dataset.id, **order.config.model_dump(exclude_unset=True) | order.supplied)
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
