"""What training is given besides its data: the options, the pixels, and ways to report and to resume."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from care_core.models.training.pixels import Pixels
from care_core.schemas.config import JobConfig


class Checkpoints(Protocol):
    def load(self, name: str) -> bytes | None: ...

    def save(self, name: str, data: bytes) -> None: ...


def ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Setup:
    config: JobConfig
    advance: Callable[[int], None] = ignore  # Told of each batch of images that has been trained on.
    pixels: Pixels | None = None
    checkpoints: Checkpoints | None = None
