"""Small datasets and untrained encoders."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 180, 60), "blue": (30, 60, 220)}


def picture(colour=(200, 30, 30), seed=0, kind="PNG", side=32):
    pixels = np.random.default_rng(seed).normal(colour, 12, (side, side, 3)).clip(0, 255).astype(np.uint8)
    return encoded(Image.fromarray(pixels), kind)


def encoded(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def colour_files(per_class=30, wrong=3, seed=0):
    """Files named for their true colour. The first few of each colour lie in the next colour's folder."""
    names = list(COLOURS)
    return {
        f"{names[(index + (number < wrong)) % 3]}/{name}-{number:03}.png": picture(COLOURS[name], [seed, index, number])
        for index, name in enumerate(names)
        for number in range(per_class)
    }


def voted_files(per_class=30):
    """Files named for their true colour, and four votes on each.

    Two annotators are right, one swaps red and green, and one clicks at random.
    """
    files, random = {Path(path).name: data for path, data in colour_files(per_class).items()}, np.random.default_rng(0)
    swapped = {"red": "green", "green": "red", "blue": "blue"}
    return files, [
        (file, *vote)
        for file in files
        for vote in (
            ("swapper", swapped[true_colour(file)]),
            ("clicker", str(random.choice(list(COLOURS)))),
            ("sound", true_colour(file)),
            ("sure", true_colour(file)),
        )
    ]


def true_colour(file):
    return Path(file).name.split("-")[0]


def timm_folder(folder, architecture, seed=0, **options):
    """Saves an untrained timm model, and returns its name as an encoder."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(seed)
    model = timm.create_model(architecture, **options)
    save_file(model.state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps({"architecture": architecture.partition(".")[0], "pretrained_cfg": model.pretrained_cfg})
    )
    return f"timm:dir={folder}"


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def clip_folder(folder):
    """Saves an untrained CLIP, and returns its name as an encoder."""
    import open_clip
    import torch
    from safetensors.torch import save_file

    config = {
        "embed_dim": 32,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
        "text_cfg": {"context_length": 16, "vocab_size": 49408, "width": 16, "heads": 1, "layers": 1},
    }
    folder.mkdir()
    torch.manual_seed(0)
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    return f"open_clip:dir={folder}"
