"""How users embed on a GPU: the libraries' own models and transforms, a `DataLoader` on every core, and autocast."""

import sys
import time
from functools import partial
from pathlib import Path

import open_clip
import timm
import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

from care_core.parallel import cores
from care_core.schemas.encoders import EncoderSpec

BATCH_SIZE = 256


def _load(name: str) -> tuple[torch.nn.Module, object]:
    spec = EncoderSpec.parse(name)
    if spec.library == "open_clip":
        model, transform = open_clip.create_model_from_pretrained(f"local-dir:{spec.folder}")
        return model.visual, transform
    model = timm.create_model(f"local-dir:{spec.folder}", pretrained=True, num_classes=0, img_size=spec.size)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, spec.size, spec.size)}
    return model, timm.data.create_transform(**config)


def _apply(transforms: tuple, image: object) -> list[torch.Tensor]:
    return [transform(image) for transform in transforms]


@torch.inference_mode()
def seconds(folder: Path, names: list[str], device: torch.device) -> float:
    """To embed a folder of class folders, once the models are loaded and have run."""
    models, transforms = zip(*map(_load, names), strict=True)
    models, images = [model.eval().to(device) for model in models], ImageFolder(folder, partial(_apply, transforms))

    def embed(pixels: list[torch.Tensor]) -> torch.Tensor:
        with torch.autocast(device.type):
            return torch.cat(
                [model(own.to(device, non_blocking=True)) for model, own in zip(models, pixels, strict=True)], 1
            )

    embed([own.expand(BATCH_SIZE, -1, -1, -1) for own in images[0][0]]).cpu()
    start = "fork" if sys.platform == "linux" else None  # The quickest.
    loader = DataLoader(images, BATCH_SIZE, num_workers=cores(), pin_memory=True, multiprocessing_context=start)
    started = time.perf_counter()
    torch.cat([embed(pixels) for pixels, _ in loader]).cpu()
    return time.perf_counter() - started
