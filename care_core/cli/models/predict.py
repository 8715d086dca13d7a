"""`care predict`: labels images with an adapter, and checks those that have a label."""

import argparse
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from care_core.cli.options import read_options
from care_core.datasets.images.picture import Crop, Cropper
from care_core.datasets.ingest import Entry, Skipped
from care_core.datasets.limits import Limits
from care_core.datasets.sources import ReadImage, loose, opened
from care_core.datasets.tables import labels_csv
from care_core.errors import InputError, some
from care_core.models.adapter import load_adapter
from care_core.outputs import Output
from care_core.reports.predictions import prediction_rows
from care_core.schemas.reading import ReadOptions
from care_core.service.settings import Settings

DATASET_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".parquet", ".npz", ".arrow")


class Part(NamedTuple):
    images: list[tuple[str, Entry]]  # Each under the name that the output gives it.
    skipped: list[Skipped]
    read: ReadImage


def run(args: argparse.Namespace) -> None:
    settings, options = Settings.load(), read_options(args)
    output = Output(args.overwrite, (args.adapter, args.labels, *args.paths))
    _check_paths(args, output)
    adapter = load_adapter(args.adapter, encoders=args.encoders, device=settings.device, precision=settings.precision)
    options = options.for_model(adapter.description.task)
    adapter.bands = options.bands = options.bands or adapter.bands
    batch = prediction_rows(adapter.description)
    with ExitStack() as stack:
        parts = [_loose([path for path in args.paths if not _is_dataset(path)], settings, options.bands)]
        for path in filter(_is_dataset, args.paths):
            scratch = args.out.parent if args.out else None
            try:
                contents, read = stack.enter_context(opened(path, scratch, settings, options, args.labels))
            except InputError as error:
                raise InputError(f"{str(path)!r}: {error}") from None
            prefix = f"{_text(path)}/{contents.root}" if len(args.paths) > 1 else ""
            items = batch.take(contents.images, contents.layout, contents.task)
            images = [(prefix + image.file, image) for image in items]
            parts.append(Part(images, [Skipped(prefix + file, why) for file, why in contents.skipped], read))
            for row in contents.unmatched:
                _say(f"Unmatched {row.file!r}: {row.reason}")
        for file, reason in (skip for one in parts for skip in one.skipped):
            _say(f"Skipped {file!r}: {reason}")
        if not (total := sum(len(one.images) for one in parts)):
            raise InputError("There is no readable image to label.")

        named = (image._replace(file=name) for one in parts for name, image in one.images)
        files = (source for one in parts for source in _sources(one, options.bands))
        predictions = adapter.stream(_with_bar(files, total) if args.out else files, settings.max_pixels)
        chunks = labels_csv.write(
            (batch.rows(islice(named, len(part.labels)), part) for part in predictions), batch.columns
        )
        if args.out:
            output.write(args.out, chunks)
        else:
            sys.stdout.buffer.writelines(chunks)
    counts = batch.counts()
    actions = ", ".join(f"{count:,} {action}" for action, count in sorted(counts.actions.items()))
    _say(f"Predicted {total:,} images: {actions}.")
    if counts.unknown_labels:
        _say(f"Images labelled {some(counts.unknown_labels)} are marked for review: the model has no such class.")


def _sources(part: Part, bands: list[int]) -> Iterator[bytes | Crop]:
    crop = Cropper((item.box for _, item in part.images if item.box), bands)
    return (crop(item.box, partial(part.read, item)) if item.box else part.read(item) for _, item in part.images)


def _check_paths(args: argparse.Namespace, output: Output) -> None:
    if missing := [str(path) for path in (*args.paths, args.labels) if path and not path.exists()]:
        raise InputError(f"There is no file or folder at {some(missing)}.")
    if args.labels and (len(args.paths) > 1 or not _is_dataset(args.paths[0])):
        raise InputError("--labels goes with one folder or archive.")
    if args.out:
        output.check(args.out)
        args.out.parent.mkdir(parents=True, exist_ok=True)


def _is_dataset(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in DATASET_SUFFIXES


def _loose(paths: Sequence[Path], limits: Limits, bands: list[int]) -> Part:
    """Files named one by one have no label. They are read as numbers, so that their folders suggest none."""
    numbered = {f"{number:09}": path for number, path in enumerate(paths)}
    contents = loose(numbered).read(limits, io.BytesIO(), ReadOptions(format="folders", bands=bands))
    return Part(
        [(_text(numbered[image.file]), image) for image in contents.images],
        [Skipped(_text(numbered[file]), reason) for file, reason in contents.skipped],
        lambda image: numbered[image.file].read_bytes(),
    )


def _text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _with_bar[Item](files: Iterator[Item], total: int) -> Iterator[Item]:
    console = Console(stderr=True)
    yield from track(files, "Predicting", total, console=console, disable=not console.is_terminal)


def _say(line: str) -> None:
    print(line, file=sys.stderr)
