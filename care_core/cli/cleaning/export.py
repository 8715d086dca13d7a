"""`care export`: a finished job on a server, in other formats."""

import argparse

from care_core.client import Client
from care_core.outputs import Output
from care_core.schemas.formats import EXPORT_FILES


def run(args: argparse.Namespace) -> None:
    Output(args.overwrite).check(*(args.out / EXPORT_FILES[name] for name in args.formats if name != "table"))
    args.out.mkdir(parents=True, exist_ok=True)
    with Client(args.server) as client:
        # Only the server knows the name of a table, so that goes first: it may be refused too.
        for name in sorted(args.formats, key=lambda name: name != "table"):
            print(f"Wrote {client.export(args.job, name, args.out, args.changed_only, args.overwrite)}")
