"""The demo dataset: scikit-learn's handwritten digits, with a long tail and wrong labels added."""

import io
import zipfile

from care_core.service.datasets import datasets, uploads
from care_core.service.db.tables import Dataset
from care_core.service.storage.store import Store

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
IMBALANCE = 8
NOISE = 0.3
CREDIT = f"UCI's handwritten digits (Alpaydin and Kaynak), with {NOISE:.0%} of labels made wrong"


def build() -> tuple[bytes, dict[str, str]]:
    """The dataset as a zip, and each file's true label."""
    import numpy as np
    from PIL import Image
    from sklearn.datasets import load_digits

    from care_core.datasets.corruption import add_noise, long_tail

    digits, random = load_digits(), np.random.default_rng(0)
    kept = long_tail(digits.target, IMBALANCE, random)
    archive, truth = io.BytesIO(), {}
    with zipfile.ZipFile(archive, "w") as target:
        for number, given in zip(kept, add_noise(digits.target[kept], "symmetric", NOISE, random), strict=True):
            ink = np.pad(digits.images[number], 1) * (255 / 16)
            png = io.BytesIO()
            Image.fromarray((255 - ink).astype(np.uint8)).resize((40, 40), Image.Resampling.BICUBIC).save(png, "PNG")
            target.writestr(file := f"{NAMES[given]}/{number:04}.png", png.getvalue())
            truth[file] = NAMES[digits.target[number]]
    return archive.getvalue(), truth


def create(store: Store, dataset_id: str) -> None:
    upload_id = uploads.put(store, "digits.zip", io.BytesIO(build()[0]))
    if not datasets.add(store, Dataset(id=dataset_id, name=CREDIT), [upload_id], None):
        uploads.terminate(store, upload_id)
