"""A frozen encoder, whichever library it comes from."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from care_core.encoders.devices import Compute, send, turn
from care_core.encoders.devices.enlarging import enlarge
from care_core.encoders.devices.memory import must_fit, shrinking
from care_core.encoders.devices.replicas import Replicas
from care_core.encoders.kernels import QuickLinears
from care_core.encoders.resizing import Resizing

type Vectors = NDArray[np.float16]

BATCH_SIZES = {"cpu": 16, "cuda": 256}  # Starting a pass takes longer than a fast card needs for a smaller batch.
OTHER_BATCH_SIZE = 64


@dataclass(frozen=True)
class Preprocessing:
    size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    interpolation: str
    squash: bool = True  # Resize the whole image to a square. Otherwise crop the centre, as older adapters say.
    crop: float = 1  # The central share of each side that is kept, as timm's `crop_pct`.

    def __post_init__(self) -> None:
        if not 0 < self.crop <= 1:
            raise ValueError("preprocessing needs a crop above 0, and of at most 1")

    @property
    def resizing(self) -> Resizing:
        return Resizing(self.size, self.interpolation, self.squash, self.crop)

    def resize(self, image: Image.Image) -> NDArray[np.uint8]:
        """[size, size, 3]"""
        return self.resizing.of_image(image)

    def normalise(self, pixels: Tensor) -> Tensor:
        """[B, size, size, 3] bytes to [B, 3, size, size] floats."""
        mean, std = (send(255 * torch.tensor(values), pixels.device) for values in (self.mean, self.std))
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
        with turn(compute.device), must_fit(f"The encoder {name}"):
            self._model = towers.model.eval().requires_grad_(False).to(compute.device, compute.dtype)
        self.batch_size = BATCH_SIZES.get(compute.device.type, OTHER_BATCH_SIZE)
        self.pass_size = self.batch_size  # Halved whenever the device's memory runs out.
        self._kernels = QuickLinears(self.visual) if compute.device.type == "cpu" else nullcontext()
        self._replicas = Replicas(self.visual, compute)

    @cached_property
    def fingerprint(self) -> bytes:
        """A hash of all that decides a feature: weights, architecture, preprocessing, device and precision."""
        steps = asdict(self.preprocessing)
        if self.preprocessing.crop == 1:  # So the features that were cached before there was a crop are still found.
            del steps["crop"]
        digest = hashlib.sha256(json.dumps([steps, str(self.compute)]).encode())
        digest.update(" ".join(type(module).__name__ for module in self._model.modules()).encode())
        with turn(self.compute.device):
            state = self._model.state_dict()
        for weights in state.values():
            digest.update(self._on_cpu(weights).reshape(-1).view(torch.uint8).numpy().data)
        return digest.digest()

    @cached_property
    def checksum(self) -> str:
        """Tells the image tower's weights from others, on any device, at either precision and in any order.

        Position tables are left out: they are interpolated on loading, which rounds differently between machines.
        """
        kept = (self._on_cpu(weights) for name, weights in self.visual.named_parameters() if "pos" not in name)
        total = sum(int(weights.bfloat16().view(torch.uint16).numpy().sum(dtype=np.uint64)) for weights in kept)
        return f"{total:x}"

    def _on_cpu(self, weights: Tensor) -> Tensor:
        with turn(self.compute.device):
            return weights.cpu()

    def see(self, pixels: Tensor) -> Tensor:
        """[B, size, size, 3] bytes to features [B, D] of any length."""
        with turn(pixels.device):
            return self._see(self.visual, pixels)

    def _see(self, visual: nn.Module, pixels: Tensor) -> Tensor:
        features: Tensor = visual(self.preprocessing.normalise(pixels).to(self.compute.dtype))
        return features

    def embed_images(self, resized: Sequence[NDArray[np.uint8]] | NDArray[np.uint8]) -> Vectors:
        """[B, D], for at most `batch_size` results of `preprocessing.resize`."""
        return self._embed_pixels(np.asarray(resized), lambda pixels: pixels)

    def embed_canvases(self, canvases: Sequence[NDArray[np.uint8]] | NDArray[np.uint8]) -> Vectors:
        """The same, for results of `preprocessing.resizing.canvas`."""
        stacked = np.asarray(canvases)
        if not stacked[:, -1, 0].any():
            return self.embed_images(stacked[:, :-1])
        return self._embed_pixels(stacked, partial(enlarge, self.preprocessing.resizing))

    def _embed_pixels(self, rows: NDArray[np.uint8], first: Callable[[Tensor], Tensor]) -> Vectors:
        batch = self._padded(rows, torch.uint8)
        with self._replicas.free() as (visual, device):
            return self._embed(lambda part: self._see(visual, first(part)), device, batch, len(rows))

    def embed_texts(self, prompts: Sequence[str]) -> Vectors:
        """[B, D], for at most `batch_size` prompts."""
        assert self.text is not None
        with turn(self.compute.device):
            tokens = self.text.tokenize(list(prompts))
        batch = self._padded(tokens.numpy(), tokens.dtype)
        return self._embed(self.text.encode, self.compute.device, batch, len(prompts))

    def _padded(self, rows: NDArray[Any], dtype: torch.dtype) -> Tensor:
        """Kernels round differently at other batch sizes. With one size, a resumed run equals an unbroken one."""
        batch = torch.empty(
            self.batch_size, *rows.shape[1:], dtype=dtype, pin_memory=self.compute.device.type == "cuda"
        )
        cells = batch.numpy()
        cells[: len(rows)], cells[len(rows) :] = rows, rows[0]
        return batch

    def _embed(self, tower: Callable[[Tensor], Tensor], device: torch.device, batch: Tensor, count: int) -> Vectors:
        queues = device.type == "cuda"

        def in_passes(size: int) -> Tensor:
            vectors = torch.cat([tower(send(batch[start : start + size], device)) for start in range(0, count, size)])
            return nn.functional.normalize(vectors[:count].float(), dim=1).half().to("cpu", non_blocking=queues)

        with turn(device), torch.inference_mode(), self._kernels:
            vectors, self.pass_size = shrinking(in_passes, self.pass_size)
            done = torch.cuda.current_stream(device).record_event() if queues else None
        if done:
            done.synchronize()  # Out of turn, so that the next batch is queued while this one runs.
        return vectors.numpy().copy()  # Pinned memory is scarce.
