"""Which class looks most like each class."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from care_core.encoders.devices import Compute
from care_core.encoders.loading import load_encoder
from care_core.schemas.encoders import CLIP_B32

SAMPLES = 16  # For each class: one batch.


def look_alikes(samples: Iterable[Sequence[Image.Image]], compute: Compute) -> list[int]:
    """For each class's sample of images, the other class with the nearest mean CLIP feature."""
    encoder = load_encoder(CLIP_B32, compute)
    resized = ([encoder.preprocessing.resize(image) for image in images] for images in samples)
    means = np.stack([encoder.embed_images(batch).mean(axis=0, dtype=np.float32) for batch in resized])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    similarities = means @ means.T
    np.fill_diagonal(similarities, -np.inf)
    return [int(nearest) for nearest in similarities.argmax(1)]
