from difflib import get_close_matches
from pathlib import PurePath
from typing import Any

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from care_core.encoders.base import Preprocessing, Towers
from care_core.encoders.hub import weights_file
from care_core.errors import ModelError, some
from care_core.schemas.encoders import EncoderSpec


class ClassAndPatches(nn.Module):
    """A transformer's class token beside its mean patch token, which costs nothing more and adds texture."""

    def __init__(self, trunk: VisionTransformer) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.trunk.forward_features(pixels)
        parts = tokens[:, 0].float(), tokens[:, self.trunk.num_prefix_tokens :].float().mean(1)
        return torch.cat([nn.functional.normalize(part, dim=1) for part in parts], dim=1)


def load(spec: EncoderSpec) -> Towers:
    if spec.name and not timm.is_model(spec.name):
        close = get_close_matches(spec.name, timm.list_models(pretrained=False), n=5, cutoff=0)
        raise ModelError(f"timm has no model {spec.name!r}. The closest names are {some(close)}.")
    name, overlay = (spec.name, _stored(spec.name)) if spec.name else (f"local-dir:{spec.folder}", None)
    model = timm.create_model(name, pretrained=True, num_classes=0, pretrained_cfg_overlay=overlay)
    config = timm.data.resolve_model_data_config(model)
    if spec.size and (resize := getattr(model, "set_input_size", None)):  # Convolutional models take any size as it is.
        resize(img_size=(spec.size, spec.size))
    preprocessing = Preprocessing(
        spec.size or config["input_size"][-1],
        tuple(config["mean"]),
        tuple(config["std"]),
        config["interpolation"],
        crop=min(1, config["crop_pct"]),  # Past 1, timm pads.
    )
    if isinstance(model, VisionTransformer) and model.global_pool == "token":
        model = ClassAndPatches(model)
    return Towers(model, model, preprocessing)


def _stored(name: str) -> dict[str, Any] | None:
    """What makes timm read the weights from their file in the hub's cache."""
    config = timm.models.get_pretrained_cfg(name)
    if not config or not config.hf_hub_id:
        return None
    named = PurePath(config.hf_hub_filename or "model.safetensors")
    file = weights_file(config.hf_hub_id, named.with_suffix(".safetensors").name)
    return {"file": file, "custom_load": False} if file else None
