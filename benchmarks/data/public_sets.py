"""The paper's real-noise datasets, from their folders as published."""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.data.images import Images

Listing = Iterator[tuple[Path, str, bool]]  # Each image's file, its label, and whether it is for training.


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def webvision(root: Path) -> Listing:
    """The first 50 classes of the Google part. The root holds info/, google/ and val_images_256/."""
    names = [line.split(maxsplit=1)[1] for line in _lines(root / "info/synsets.txt")[:50]]
    for listing, folder, train in (("train_filelist_google", "", True), ("val_filelist", "val_images_256", False)):
        for file, number in map(str.split, _lines(root / f"info/{listing}.txt")):
            if int(number) < len(names):
                yield root / folder / file, names[int(number)].split(",")[0], train


def food101n(root: Path) -> Listing:
    """The root holds Food-101N_release/ and, for the test images, food-101/."""
    for file in _lines(root / "Food-101N_release/meta/imagelist.tsv")[1:]:
        yield root / "Food-101N_release/images" / file, file.split("/")[0], True
    for key in _lines(root / "food-101/meta/test.txt"):
        yield root / "food-101/images" / f"{key}.jpg", key.split("/")[0], False


def clothing1m(root: Path) -> Listing:
    """The noisy training images and the clean test images. The root holds images/ and the annotation files."""
    names = _lines(root / "category_names_eng.txt")
    for kind, split in (("noisy", "train"), ("clean", "test")):
        numbers = dict(map(str.split, _lines(root / f"{kind}_label_kv.txt")))
        for key in _lines(root / f"{kind}_{split}_key_list.txt"):
            yield root / key, names[int(numbers[key])], split == "train"


LISTINGS: dict[str, Callable[[Path], Listing]] = {
    "webvision50": webvision,
    "food101n": food101n,
    "clothing1m": clothing1m,
}


def load(name: str, root: Path) -> Images:
    files, labels, train = zip(*LISTINGS[name](root), strict=True)
    return Images(labels, train, lambda row: files[row].read_bytes())
