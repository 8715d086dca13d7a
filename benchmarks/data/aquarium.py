"""aquarium.zip, a detection set in YOLO's layout: its boxes, and its images with their boxes' classes as tags."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import yaml

from benchmarks.data.images import Images
from benchmarks.data.tagged import Tagged
from care_core.cleaning.problem import Problem
from care_core.datasets.images.box import Box
from care_core.datasets.images.picture import Cropper, Picture
from care_core.datasets.images.pixel_statistics import measure
from care_core.schemas.config import JobConfig


class Boxes(Images):
    """Each row is a box, cut as a job cuts it."""

    def __init__(self, files: Sequence[bytes], image_of: Sequence[int], boxes: Sequence[Box], labels: Sequence[str]):
        super().__init__(labels, [True] * len(boxes), lambda row: files[image_of[row]])
        self.image_of, self.boxes, self._cropper = np.array(image_of), boxes, Cropper(boxes)

    def picture(self, row: int) -> Picture:
        return self._cropper(self.boxes[row], lambda: self.read(row))

    def problem(self, config: JobConfig, rows: np.ndarray, given: np.ndarray) -> Problem:
        problem = super().problem(config, rows, given)
        files = problem.groups.new_tensor(self.image_of[rows]).unique(return_inverse=True)[1]
        places = problem.views[0].images.new_tensor([self.boxes[row][1:7] for row in rows])
        return replace(problem, groups=files, files=files, boxes=places)

    @cached_property
    def _digests(self) -> list[bytes]:
        return [box.digest for box in self.boxes]

    @cached_property
    def _pixel_statistics(self) -> np.ndarray:
        return np.stack([measure(self.picture(row)) for row in range(len(self.boxes))])


def _read(folder: Path) -> tuple[list[bytes], list[tuple[int, Box, str]]]:
    """The images, and each box with its image's number and its class."""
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
    return files, found


def boxes(folder: Path, images: int | None = None) -> Boxes:
    """Those of all the images, or of so many random ones."""
    files, found = _read(folder)
    ranks = np.random.default_rng(0).permutation(len(files))
    return Boxes(files, *zip(*(one for one in found if images is None or ranks[one[0]] < images), strict=True))


def tagged(folder: Path) -> Tagged:
    files, found = _read(folder)[0], boxes(folder)
    truth = np.zeros((len(files), len(found.classes)), dtype=bool)
    truth[found.image_of, found.labels] = True
    return Tagged(found.classes, truth, files.__getitem__)
