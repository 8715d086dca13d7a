"""What a method is given besides the problem: its options, the images, and ways to report and to resume."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from care_core.models.training.pixels import Pixels
from care_core.schemas.config import JobConfig


class Checkpoints(Protocol):
    def load(self, name: str) -> bytes | None: ...

    def save(self, name: str, data: bytes) -> None: ...


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Session:
    config: JobConfig
    on_round: Callable[[Tensor], None] = _ignore  # Told the labelled images' labels [L] after each epoch or round.
    advance: Callable[[int], None] = _ignore  # Told of each batch of images that has been trained on.
    pixels: Pixels | None = None
    checkpoints: Checkpoints | None = None
