"""Weights on the Hugging Face hub. Those that are in its cache load without asking it."""

from huggingface_hub import hf_hub_download, try_to_load_from_cache

# The presets' repositories, each with a file and a commit. An adapter opens only on the weights that it was trained on.
PINNED = {
    "timm/vit_base_patch32_clip_224.openai": (
        "open_clip_model.safetensors",
        "a6f597a30f7b82c51704746581f9a4e41421e878",
    ),
    "timm/vit_base_patch14_reg4_dinov2.lvd142m": ("model.safetensors", "3b06466a5548c52b8b98822e1390987695fcbf82"),
}


def weights_file(repository: str, name: str) -> str | None:
    """The pinned file, which is downloaded if need be, or else the one of that `name` if the cache has it.

    With neither, the model's library downloads the latest.
    """
    pinned, commit = PINNED.get(repository, (name, None))
    if isinstance(cached := try_to_load_from_cache(repository, pinned, revision=commit), str):
        return cached
    return str(hf_hub_download(repository, pinned, revision=commit)) if commit else None
