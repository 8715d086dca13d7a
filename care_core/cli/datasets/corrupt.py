"""`care corrupt`: a long-tailed, noisy copy of a clean dataset, with its truth file."""

import argparse
import json
import zipfile
from collections.abc import Sequence

import numpy as np

from care_core.cli.options import read_options
from care_core.datasets.corruption import Labels, add_noise, long_tail
from care_core.datasets.exporting.names import image_name
from care_core.datasets.formats.folders import plan_folders
from care_core.datasets.images.decoding import decode
from care_core.datasets.ingest import Entry
from care_core.datasets.scanning.class_folders import MANIFEST
from care_core.datasets.sources import ReadImage, opened
from care_core.errors import InputError
from care_core.outputs import Output
from care_core.service.settings import Settings


def run(args: argparse.Namespace) -> None:
    if not (0 <= args.rate <= 1 and 1 <= args.imbalance < float("inf") and args.seed >= 0):
        raise InputError("--rate must be from 0 to 1, --imbalance 1 or more, and --seed 0 or more.")
    archive, truth_file = args.out / "dataset.zip", args.out / "truth.json"
    output = Output(args.overwrite, (args.path, args.labels))
    output.check(archive, truth_file)
    args.out.mkdir(parents=True, exist_ok=True)
    settings = Settings.load()
    with opened(args.path, args.out, settings, read_options(args), args.labels) as (contents, read):
        contents.check(settings)
        if contents.task != "images":
            raise InputError(f"This command makes class folders, which cannot hold the dataset's {contents.task}.")
        taught = [image for image in contents.images if image.split == "train" and image.label]
        if not taught:
            raise InputError("The dataset has no labels to make wrong.")
        names, labels = np.unique([str(image.label) for image in taught], return_inverse=True)
        random = np.random.default_rng(args.seed)
        kept = long_tail(labels, args.imbalance, random)
        pairs = _look_alikes(taught, labels, read, settings) if args.noise == "pair-flip" else []
        noisy = add_noise(labels[kept], args.noise, args.rate, random, pairs)
        copies = [(taught[row], str(names[label])) for row, label in zip(kept, noisy, strict=True)]
        copies += [(image, image.label) for image in contents.images if image.split != "train" and image.label]
        truth = {}
        folders, manifest = plan_folders([item.name for item in contents.classes], has_splits=True)
        with output.file(args.out, lambda: archive) as stream, zipfile.ZipFile(stream, "w") as target:
            if manifest:
                target.writestr(MANIFEST, manifest)
            # Shuffled numbers, since a name or a position could give the true class away.
            for number, row in enumerate(random.permutation(len(copies))):
                image, label = copies[row]
                data = read(image)
                file = f"{image.split}/{folders[label]}/{number:07}{image_name(image.file, data)[1]}"
                target.writestr(file, data)
                truth[file] = image.label
    output.write(truth_file, [json.dumps(truth, indent=0).encode()])
    sizes = np.bincount(labels[kept])
    print(
        f"Kept {len(kept):,} of {len(taught):,} training images, from {sizes.max():,} to {sizes.min():,} in a class, "
        f"and made {(noisy != labels[kept]).sum():,} labels wrong. Left out {len(contents.skipped):,} unusable files.\n"
        f"Next: care clean {archive} --truth {truth_file} --out results"
    )


def _look_alikes(images: Sequence[Entry], labels: Labels, read: ReadImage, settings: Settings) -> list[int]:
    """This alone needs torch."""
    from care_core.encoders.devices import choose
    from care_core.encoders.look_alikes import SAMPLES, look_alikes

    members = (np.flatnonzero(labels == label)[:SAMPLES].tolist() for label in np.unique(labels))
    samples = ([decode(read(images[row]), 224) for row in rows] for rows in members)
    return look_alikes(samples, choose(settings.device, settings.precision))
