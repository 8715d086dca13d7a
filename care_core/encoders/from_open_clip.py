from functools import partial
from pathlib import PurePath
from typing import Any

import open_clip
import torch
from torch import Tensor, nn

from care_core.encoders.base import Preprocessing, TextTower, Towers
from care_core.encoders.hub import weights_file
from care_core.errors import ModelError, some
from care_core.schemas.encoders import EncoderSpec

TOKEN_STEP = 16


def load(spec: EncoderSpec) -> Towers:
    name, weights, steps = _published(spec.name) if spec.name else (f"local-dir:{spec.folder}", None, None)
    model = open_clip.create_model(
        name, weights, force_image_size=spec.size, force_preprocess_cfg=steps, require_pretrained=True
    )
    _skip_unread_tokens(model.visual)
    config = open_clip.get_model_preprocess_cfg(model)
    size = config["size"]
    preprocessing = Preprocessing(
        size if isinstance(size, int) else size[0],
        tuple(config["mean"]),
        tuple(config["std"]),
        config["interpolation"],
    )
    encode = partial(_encode_unpadded, model) if _reads_no_padding(model) else model.encode_text
    text = TextTower(encode, open_clip.get_tokenizer(name), model.logit_scale.exp().item())
    return Towers(model, model.visual, preprocessing, text)


def _reads_no_padding(model: nn.Module) -> bool:
    """Whether its text tower is the original's: causal, read at the prompt's end, and projected by a plain matrix."""
    causal = type(model) is open_clip.CLIP and model.attn_mask is not None
    return causal and model.text_pool_type == "argmax" and isinstance(model.text_projection, Tensor)


def _encode_unpadded(model: open_clip.CLIP, tokens: Tensor) -> Tensor:
    """`encode_text`, less most of the padding.

    A prompt is cut by its own length alone, and every pass has the whole batch, so that rounding is the same each time.
    """
    ends = tokens.argmax(1)
    lengths = (ends // TOKEN_STEP + 1) * TOKEN_STEP
    vectors = model.text_projection.new_empty(len(tokens), model.text_projection.shape[1])
    for length in lengths.unique().tolist():
        states = model.token_embedding(tokens[:, :length]) + model.positional_embedding[:length]
        states = model.transformer(states, attn_mask=model.attn_mask[:length, :length])
        pooled = states[torch.arange(len(ends)), ends.clamp(max=length - 1)]
        vectors = torch.where((lengths == length)[:, None], model.ln_final(pooled) @ model.text_projection, vectors)
    return vectors  # type: ignore[no-any-return]


def _skip_unread_tokens(visual: nn.Module) -> None:
    """Where only the class token is read, the last block's MLP need not run on the others."""
    if isinstance(visual, open_clip.transformer.VisionTransformer) and (visual.pool_type, visual.attn_pool) == (
        "tok",
        None,
    ):
        visual.transformer.resblocks[-1].mlp.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])


def _published(full_name: str) -> tuple[str, str, dict[str, Any]]:
    """The architecture, the weights' file or else their tag, and their preprocessing, which a file does not tell."""
    name, weights = full_name.split("/")
    if name not in open_clip.list_models():
        raise ModelError(f"open_clip has no model {name!r}. It has {some(open_clip.list_models(), most=1000)}.")
    if not (config := open_clip.get_pretrained_cfg(name, weights)):
        known = some(open_clip.list_pretrained_tags_by_model(name), most=100)
        raise ModelError(f"open_clip has no weights {weights!r} for {name}. It has {known or 'none'}.")
    # With the wrong activation, open_clip only warns, and gives wrong features.
    if config.get("quick_gelu") and not open_clip.get_model_config(name).get("quick_gelu"):
        name += "-quickgelu"
    repository, _, named = config.get("hf_hub", "").rpartition("/")
    safe = PurePath(named or "open_clip_model").with_suffix(".safetensors").name
    file = weights_file(repository, safe) if repository else None
    return name, file or weights, {step: config[step] for step in ("mean", "std", "interpolation") if step in config}
