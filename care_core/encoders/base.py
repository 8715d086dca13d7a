"""A frozen encoder, whichever library it comes from."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from care_core.encoders.devices import Compute
from care_core.encoders.kernels import QuickLinears

Vectors = NDArray[np.float16]


@dataclass(frozen=True)
class Preprocessing:
    size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    interpolation: str
    squash: bool = True  # Resize the whole image to a square. Otherwise crop the centre, as older adapters say.

    def resize(self, image: Image.Image) -> NDArray[np.uint8]:
        """[size, size, 3]"""
        width, height = image.size
        side = min(width, height)
        left, top = (width - side) / 2, (height - side) / 2
        box = None if self.squash else (left, top, left + side, top + side)
        return np.asarray(image.resize((self.size, self.size), Image.Resampling[self.interpolation.upper()], box))

    def normalise(self, pixels: Tensor) -> Tensor:
        """[B, size, size, 3] bytes to [B, 3, size, size] floats."""
        mean, std = (255 * torch.tensor(values, device=pixels.device) for values in (self.mean, self.std))
        return ((pixels - mean) / std).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class TextTower:
    encode: Callable[[Tensor], Tensor]
    tokenize: Callable[[list[str]], Tensor]
    scale: float  # The model's own factor from cosines to logits.


@dataclass(frozen=True)
class Towers:
    """What a library's loader returns. `model` holds all the weights."""

    model: nn.Module
    visual: nn.Module
    preprocessing: Preprocessing
    text: TextTower | None = None


class Encoder:
    """Turns images and prompts into unit vectors. Safe to call from several threads."""

    def __init__(self, name: str, towers: Towers, compute: Compute) -> None:
        self.name = name
        self.visual, self.preprocessing, self.text = towers.visual, towers.preprocessing, towers.text
        self.compute = compute
        self._model = towers.model.eval().requires_grad_(False).to(compute.device, compute.dtype)
        on_cpu = compute.device.type == "cpu"
        self.batch_size = 16 if on_cpu else 128
        self._kernels = QuickLinears(self.visual) if on_cpu else nullcontext()
        self._turn = nullcontext() if on_cpu else threading.Lock()

    @cached_property
    def fingerprint(self) -> bytes:
        """A hash of all that decides a feature: weights, architecture, preprocessing, device and precision."""
        digest = hashlib.sha256(json.dumps([asdict(self.preprocessing), str(self.compute)]).encode())
        digest.update(" ".join(type(module).__name__ for module in self._model.modules()).encode())
        for weights in self._model.state_dict().values():
            digest.update(weights.cpu().reshape(-1).view(torch.uint8).numpy().data)
        return digest.digest()

    @cached_property
    def checksum(self) -> str:
        """Tells the image tower's weights from others, on any device, at either precision and in any order.

        Position tables are left out: they are interpolated on loading, which rounds differently between machines.
        """
        kept = (weights for name, weights in self.visual.named_parameters() if "pos" not in name)
        total = sum(int(weights.bfloat16().cpu().view(torch.uint16).numpy().sum(dtype=np.uint64)) for weights in kept)
        return f"{total:x}"

    def see(self, pixels: Tensor) -> Tensor:
        """[B, size, size, 3] bytes to features [B, D] of any length."""
        features: Tensor = self.visual(self.preprocessing.normalise(pixels).to(self.compute.dtype))
        return features

    def embed_images(self, resized: Sequence[NDArray[np.uint8]]) -> Vectors:
        """[B, D], for at most `batch_size` results of `preprocessing.resize`."""
        return self._embed(self.see, torch.from_numpy(np.stack(resized)))

    def embed_texts(self, prompts: Sequence[str]) -> Vectors:
        """[B, D], for at most `batch_size` prompts."""
        assert self.text is not None
        with self._turn:
            tokens = self.text.tokenize(list(prompts))
        return self._embed(self.text.encode, tokens)

    def _embed(self, tower: Callable[[Tensor], Tensor], batch: Tensor) -> Vectors:
        # Kernels round differently at other batch sizes. With one size, a resumed run equals an unbroken one.
        padded = batch[torch.arange(self.batch_size) % len(batch)]
        with self._turn, torch.inference_mode(), self._kernels:
            vectors = tower(padded.to(self.compute.device))[: len(batch)].float()
            return nn.functional.normalize(vectors, dim=1).half().cpu().numpy()
