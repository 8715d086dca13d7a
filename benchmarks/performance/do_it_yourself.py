"""What users do instead: a stock float32 loop, a cross-validated logistic regression, and cleanlab.

python -m benchmarks.performance.do_it_yourself ARCHIVE LABELS.csv ENCODER...
"""

import csv
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import open_clip
import timm
import torch
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from threadpoolctl import threadpool_limits
from torchvision.datasets import ImageFolder

from care_core.schemas.encoders import EncoderSpec

REGULARISATION = 10**0.5  # What the search in `peer.py` starts from. Here there is one fit, and no search.


def load(name: str) -> tuple[torch.nn.Module, object]:
    """The image tower, and its library's own preprocessing."""
    spec = EncoderSpec.parse(name)
    if spec.library == "open_clip":
        model, transform = open_clip.create_model_from_pretrained(*spec.name.split("/"), force_image_size=spec.size)
        return model.visual.eval(), transform
    model = timm.create_model(spec.name, pretrained=True, num_classes=0, img_size=spec.size)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, spec.size, spec.size)}
    return model.eval(), timm.data.create_transform(**config)


def relabel(features: np.ndarray, given: np.ndarray) -> np.ndarray:
    model = LogisticRegression(C=REGULARISATION, max_iter=300)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # On two threads, it takes twice as long.
        probabilities = cross_val_predict(model, features, given, cv=5, method="predict_proba")
    return np.where(find_label_issues(given, probabilities, n_jobs=1), probabilities.argmax(1), given)


@torch.inference_mode()
def main(archive: str, out: str, *encoders: str) -> None:
    models, transforms = zip(*map(load, encoders), strict=True)
    with tempfile.TemporaryDirectory(dir=Path(out).parent) as folder:
        zipfile.ZipFile(archive).extractall(folder)
        images = ImageFolder(Path(folder, "train"), lambda image: [transform(image) for transform in transforms])
        batches = [
            torch.cat([torch.nn.functional.normalize(model(own)) for model, own in zip(models, pixels, strict=True)], 1)
            for pixels, _ in torch.utils.data.DataLoader(images, batch_size=64, num_workers=2)
        ]
    features = torch.cat(batches)
    labels = relabel(torch.nn.functional.normalize(features - features.mean(0)).numpy(), np.array(images.targets))
    files = [Path(path).relative_to(folder).as_posix() for path, _ in images.samples]
    with Path(out).open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("file", "label"), *zip(files, np.array(images.classes)[labels], strict=True)])


if __name__ == "__main__":
    main(*sys.argv[1:])
