"""aquarium.zip, a detection set in YOLO's layout: its boxes, and its images with their boxes' classes as tags."""

import hashlib
import zipfile
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import yaml

from benchmarks.data.images import Images
from benchmarks.data.tagged import Tagged
from care_core.datasets.images.box import Box
from care_core.datasets.images.picture import Cropper, Picture
from care_core.datasets.images.pixel_statistics import measure


class Boxes(Images):
    """Each row is a box, cut as a job cuts it."""

    def __init__(self, files: Sequence[bytes], image_of: Sequence[int], boxes: Sequence[Box], labels: Sequence[str]):
        super().__init__(labels, [True] * len(boxes), lambda row: files[image_of[row]])
        self.image_of, self.boxes = np.array(image_of), boxes

    def picture(self, row: int) -> Picture:
        return Cropper([self.boxes[row]])(self.boxes[row], lambda: self.read(row))

    @cached_property
    def _digests(self) -> list[bytes]:
        return [box.digest for box in self.boxes]

    @cached_property
    def _pixel_statistics(self) -> np.ndarray:
        return np.stack([measure(self.picture(row)) for row in range(len(self.boxes))])


@cache
def _read(folder: Path) -> tuple[list[bytes], Boxes]:
    files, found = [], []
    with zipfile.ZipFile(folder / "aquarium.zip") as archive:
        names = yaml.safe_load(archive.read("data.yaml"))["names"]
        for image, name in enumerate(sorted(name for name in archive.namelist() if name.endswith(".jpg"))):
            files.append(data := archive.read(name))
            size, digest = Picture(data).size, hashlib.sha256(data).digest()
            lines = archive.read(name.replace("/images/", "/labels/").replace(".jpg", ".txt")).splitlines()
            for number, (label, *place) in enumerate(map(bytes.split, lines), start=1):
                x, y, width, height = map(float, place)
                pixels = np.array([x - width / 2, y - height / 2, width, height]) * (size * 2)
                found.append((image, Box(str(number), *pixels.tolist(), *size, digest), names[int(label)]))
    return files, Boxes(files, *zip(*found, strict=True))


def boxes(folder: Path) -> Boxes:
    return _read(folder)[1]


def tagged(folder: Path) -> Tagged:
    files, found = _read(folder)
    truth = np.zeros((len(files), len(found.classes)), dtype=bool)
    truth[found.image_of, found.labels] = True
    return Tagged(found.classes, truth, files.__getitem__)
