"""The command's arguments."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from care_core.cli import options
from care_core.datasets.images.pixel_limit import lift_pillows_limit
from care_core.errors import CareError, CheckFailedError
from care_core.schemas.formats import ExportName

DATASET = "A folder, a zip, a tar, a Parquet or .npz file, or a table of image paths."
FORMATS: dict[str, Any] = {
    "nargs": "+",
    "choices": get_args(ExportName),
    "metavar": "FORMAT",
    "help": "Of %(choices)s.",
}
FOLDERS = {
    **dict.fromkeys(("serve", "worker", "keys", "cache", "migrate", "doctor", "fetch-weights"), "service"),
    **dict.fromkeys(("clean", "demo", "export"), "cleaning"),
    **dict.fromkeys(("inspect", "corrupt"), "datasets"),
    **dict.fromkeys(("predict", "onnx"), "models"),
}


def _share(text: str) -> float:
    if not 0 <= (share := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is no share from 0 to 1, such as 0.05")
    return share


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="care", description="Cleans the labels of image datasets.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    serve = command("serve", "Run the web page, the REST API and a worker. State lives in CARE_DATA_DIR.")
    serve.add_argument("--host", default="127.0.0.1", help="The address to listen on. (default: %(default)s)")
    serve.add_argument("--port", type=int, default=8000, help="(default: %(default)s)")
    serve.add_argument("--no-worker", action="store_true", help="Leave the work to `care worker` processes.")

    command("worker", "Run one more worker on the store and queue that the CARE_ settings name.")

    keys = command("keys", "Make, list and revoke API keys.").add_subparsers(dest="action", required=True)
    create = keys.add_parser("create", help="Make a key, and print it once.")
    create.add_argument("name", metavar="NAME", help="It is recorded with the key's decisions.")
    create.add_argument("--owner", help="Keys with one owner share their data and quota. (default: NAME)")
    keys.add_parser("list", help="List the keys.")
    keys.add_parser("revoke", help="Make a key useless at once.").add_argument("name", metavar="NAME")
    keys.add_parser("reset", help="Forget every key, so that this machine needs none again.")
    keys.add_parser("adopt", help="Give an owner all that was stored with no key.").add_argument(
        "owner", metavar="OWNER"
    )

    cache = command("cache", "Manage what `care clean` keeps in CARE_DATA_DIR.")
    cache.add_subparsers(dest="action", required=True).add_parser(
        "clear", help="Remove the features and checkpoints that no stored dataset or job uses."
    )

    command("migrate", "Create or upgrade the tables of the store that the CARE_ settings name.")
    doctor = command("doctor", "Check the store, queue, blobs, workers and device that the CARE_ settings name.")
    doctor.add_argument("--worker", action="store_true", help="Check only that this machine's worker is alive.")

    fetch = command("fetch-weights", "Download encoders' weights into HF_HOME, so that jobs need no network.")
    fetch.add_argument("encoders", nargs="*", metavar="ENCODER", help="(default: those of every preset)")

    inspect = command("inspect", "Show what CARE finds in a dataset, without cleaning it.")
    inspect.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=DATASET)
    inspect.add_argument("--json", action="store_true", help="Print it as JSON.")

    clean = command("clean", "Clean a dataset, and write its labels, its report and an adapter.")
    clean.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=DATASET)
    clean.add_argument("--out", type=Path, required=True, metavar="DIR", help="Where the results go.")
    clean.add_argument("--export", action="extend", default=[], **FORMATS)

    clean.add_argument(
        "--version-of", metavar="DATASET", help="With --server: PATH is the next version of this dataset."
    )
    clean.add_argument(
        "--max-noise", type=_share, metavar="SHARE", help="Exit with 3 if more labels than this were wrong."
    )
    clean.add_argument(
        "--fail-on-leak", action="store_true", help="Exit with 3 if a training image has a held-out copy."
    )

    export = command("export", "Download a server's finished job in other formats.")
    export.add_argument("job", metavar="JOB", help="The job's id.")
    export.add_argument("formats", **FORMATS)
    export.add_argument("--out", type=Path, default=".", metavar="DIR", help="(default: the current folder)")
    export.add_argument("--server", default="http://127.0.0.1:8000", metavar="URL", help="(default: %(default)s)")

    predict = command("predict", "Label images with an adapter, or check their labels. Needs no service.")
    onnx = command("onnx", "Write an adapter and its encoders as one ONNX file.")
    for user in (predict, onnx):
        user.add_argument("adapter", type=Path, metavar="ADAPTER", help="An adapter.safetensors.")
        user.add_argument("--encoders", nargs="+", metavar="NAME", help="In place of those that the adapter names.")
    predict.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="Images, folders or archives.")
    predict.add_argument("--out", type=Path, metavar="FILE", help="Where the CSV goes. (default: standard output)")
    onnx.add_argument("--out", type=Path, required=True, metavar="FILE")

    demo = command("demo", "Add a long tail and wrong labels to real images of digits, then clean them.")
    demo.add_argument("--out", type=Path, default="care-demo", metavar="DIR", help="(default: %(default)s)")

    corrupt = command("corrupt", "Make a long-tailed, noisy copy of a clean dataset, with its truth file.")
    corrupt.add_argument("path", type=Path, metavar="PATH", help=DATASET)
    corrupt.add_argument("--out", type=Path, required=True, metavar="DIR", help="For dataset.zip and truth.json.")
    corrupt.add_argument("--imbalance", type=float, default=10, help="Largest class over smallest. (default: 10)")
    corrupt.add_argument("--noise", choices=["joint", "symmetric", "asymmetric", "pair-flip"], default="joint")
    corrupt.add_argument("--rate", type=float, default=0.2, help="The share of labels made wrong. (default: 0.2)")
    corrupt.add_argument("--seed", type=int, default=0)

    for reader in (inspect, clean, corrupt, predict):
        options.add_reading_flags(reader)
    for exporter in (clean, export):
        exporter.add_argument("--changed-only", action="store_true", help="Export only the images that changed.")
    for writer in (clean, export, predict, onnx, demo, corrupt):
        writer.add_argument("--overwrite", action="store_true", help="Also replace files that CARE did not write.")
    for cleaner in (clean, demo):
        cleaner.add_argument("--server", metavar="URL", help="Use a running service instead of this machine.")
        options.add_flags(cleaner)
    return parser


def _hang_up(number: int, _frame: object) -> None:
    """Clears up in --out. Unlike Ctrl-C, it leaves a server's job running."""
    signal.signal(number, signal.SIG_IGN)  # A terminal that closes may send it twice.
    raise SystemExit(128 + number)


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop in the same orderly way as on Ctrl-C.
    if sys.platform == "win32":
        if isinstance(sys.stdout, io.TextIOWrapper):  # In a pipe it has the system's code page, which lacks most names.
            sys.stdout.reconfigure(encoding="utf-8")
    elif "out" in args and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, _hang_up)
    lift_pillows_limit()
    try:
        import_module(f"care_core.cli.{FOLDERS[args.command]}.{args.command.replace('-', '_')}").run(args)
    except (CareError, OSError) as error:
        print(f"care: {error}", file=sys.stderr)
        return 3 if isinstance(error, CheckFailedError) else 1
    except KeyboardInterrupt:
        print("care: stopped", file=sys.stderr)
        return 130
    return 0
