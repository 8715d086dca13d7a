"""The command's arguments."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from care_core.cli import options
from care_core.errors import CareError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="care", description="Cleans the labels of image datasets.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    serve = command("serve", "Run the REST API and a worker. State lives in CARE_DATA_DIR.")
    serve.add_argument("--host", default="127.0.0.1", help="The address to listen on. (default: %(default)s)")
    serve.add_argument("--port", type=int, default=8000, help="(default: %(default)s)")
    serve.add_argument("--no-worker", action="store_true", help="Leave the work to `care worker` processes.")

    command("worker", "Run one more worker on the store and queue that the CARE_ settings name.")

    clean = command("clean", "Clean a dataset, and write labels.csv, report.json and adapter.safetensors.")
    clean.add_argument("path", type=Path, metavar="PATH", help="A folder, zip or tar of class folders.")
    clean.add_argument("--out", type=Path, required=True, metavar="DIR", help="Where the results go.")

    demo = command("demo", "Add a long tail and wrong labels to real images of digits, then clean them.")
    demo.add_argument("--out", type=Path, default="care-demo", metavar="DIR", help="(default: %(default)s)")

    corrupt = command("corrupt", "Make a long-tailed, noisy copy of a clean dataset, with its truth file.")
    corrupt.add_argument("path", type=Path, metavar="PATH", help="A folder, zip or tar of class folders.")
    corrupt.add_argument("--out", type=Path, required=True, metavar="DIR", help="For dataset.zip and truth.json.")
    corrupt.add_argument("--imbalance", type=float, default=10, help="Largest class over smallest. (default: 10)")
    corrupt.add_argument("--noise", choices=["joint", "symmetric", "asymmetric", "pair-flip"], default="joint")
    corrupt.add_argument("--rate", type=float, default=0.2, help="The share of labels made wrong. (default: 0.2)")
    corrupt.add_argument("--seed", type=int, default=0)

    for cleaner in (clean, demo):
        cleaner.add_argument("--server", metavar="URL", help="Use a running service instead of this machine.")
        options.add_flags(cleaner)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop in the same orderly way as on Ctrl-C.
    try:
        import_module(f"care_core.cli.{args.command}").run(args)
    except (CareError, OSError) as error:
        print(f"care: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("care: stopped", file=sys.stderr)
        return 130
    return 0
