"""Encoders as data: how one is named, and the presets."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from care_core.errors import InputError

Preset = Literal["fast", "balanced", "best"]

CLIP_B32 = "open_clip:ViT-B-32-quickgelu/openai"
DINO_B = "timm:vit_base_patch14_reg4_dinov2.lvd142m"
PRESETS: dict[Preset, tuple[str, ...]] = {
    "fast": (f"{CLIP_B32}@96", f"{DINO_B}@84"),
    "balanced": (CLIP_B32, f"{DINO_B}@168"),
    "best": (CLIP_B32, f"{DINO_B}@112", f"{DINO_B}@168"),
}

_SPEC = re.compile(
    r"(?P<library>open_clip|timm):(?:dir=(?P<folder>.+?)|(?P<name>\w[\w.-]*(?:/\w[\w.-]*)?))(?:@(?P<size>\d+))?"
)
_SIZES = range(16, 1025)


@dataclass(frozen=True)
class EncoderSpec:
    """`open_clip:MODEL/WEIGHTS`, `timm:MODEL` or `LIBRARY:dir=FOLDER`, then `@PIXELS` for another resolution."""

    library: str
    name: str | None
    folder: Path | None
    size: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _SPEC.fullmatch(text)
        if not found or (found["name"] and ("/" in found["name"]) != (found["library"] == "open_clip")):
            raise InputError(
                f"{text!r} does not name an encoder. Write open_clip:MODEL/WEIGHTS, timm:MODEL or LIBRARY:dir=FOLDER, "
                f"with @PIXELS after it if you wish, as in {CLIP_B32}."
            )
        size = int(found["size"]) if found["size"] else None
        if size is not None and size not in _SIZES:
            raise InputError(f"An encoder's resolution must be from {_SIZES[0]} to {_SIZES[-1]} pixels, not {size}.")
        return cls(found["library"], found["name"], Path(found["folder"]) if found["folder"] else None, size)
