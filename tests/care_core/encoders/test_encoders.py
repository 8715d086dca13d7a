import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.harness.samples import COLOURS, timm_folder
from care_core.encoders.base import Encoder
from care_core.encoders.devices import choose
from care_core.encoders.loading import LOADERS, load_encoder
from care_core.errors import InputError, ModelError
from care_core.schemas.encoders import CLIP_B32, PRESETS, EncoderSpec

SQUARES = [Image.new("RGB", (300, 200), colour) for colour in COLOURS.values()]


def embed(encoder, images=SQUARES):
    return encoder.embed_images([encoder.preprocessing.resize(image) for image in images]).astype(np.float32)


def test_real_clip_matches_open_clips_own_pipeline_and_reads_colours():
    import open_clip

    # The name without -quickgelu, with which open_clip itself gives wrong features.
    encoder = load_encoder("open_clip:ViT-B-32/openai", choose())
    model, transform = open_clip.create_model_from_pretrained("ViT-B-32-quickgelu", "openai")
    images = [*SQUARES, Image.effect_mandelbrot((448, 224), (-2, -1, 1, 1), 50).convert("RGB")]
    whole = torch.stack([transform(image.resize((224, 224))) for image in images])
    with torch.no_grad():
        reference = model.eval().encode_image(whole, normalize=True)
    ours = embed(encoder, images)
    assert (ours * reference.numpy()).sum(1).min() > 0.998
    texts = encoder.embed_texts([f"a plain {name} background" for name in COLOURS])
    assert (ours[:3] @ texts.T).argmax(1).tolist() == [0, 1, 2]


def test_an_encoder_sees_the_ends_of_a_long_image(tiny_clip):
    image = Image.new("RGB", (600, 100))
    image.paste("red", (0, 0, 100, 100))
    assert load_encoder(tiny_clip, choose()).preprocessing.resize(image)[0, 0].tolist() == [255, 0, 0]


def test_a_feature_does_not_depend_on_its_batch(tiny_clip):
    encoder = load_encoder(tiny_clip, choose())
    assert np.array_equal(embed(encoder)[2], embed(encoder, SQUARES[2:])[0])


def test_a_timm_folder_and_what_the_fingerprint_covers(tmp_path):
    def load(seed, suffix="", precision="float32"):
        return load_encoder(timm_folder(tmp_path, "test_vit", seed) + suffix, choose("cpu", precision))

    encoders = [load(0), load(1), load(0, "@64"), load(0, precision="bfloat16")]
    assert len({encoder.fingerprint for encoder in encoders}) == 4
    assert load(0).fingerprint == encoders[0].fingerprint
    assert np.linalg.norm(embed(encoders[2]), axis=1) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("open_clip:ViT-X/openai", "ViT-B-32"),
        ("open_clip:ViT-B-32/closedai", "'openai'"),
        ("timm:resnett18", "resnet18"),
        ("timm:dir=no-such-folder", "cannot be loaded"),
    ],
)
def test_a_bad_name_gets_good_ones(name, hint):
    with pytest.raises(ModelError, match=hint):
        load_encoder(name, choose())


@pytest.mark.parametrize("name", ["ViT-B-32", "open_clip:ViT-B-32", "timm:hf-hub:a/b", "timm:a/b", f"{CLIP_B32}@9"])
def test_malformed_names(name):
    with pytest.raises(InputError):
        EncoderSpec.parse(name)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu():
    on_gpu, on_cpu = (embed(load_encoder(CLIP_B32, choose(device))) for device in ("cuda", "cpu"))
    assert (on_gpu * on_cpu).sum(1).min() > 0.998


def test_the_quick_kernels_give_the_librarys_own_features():
    import open_clip

    encoder = load_encoder(CLIP_B32, choose("cpu", "float32"))
    model = open_clip.create_model_from_pretrained("ViT-B-32-quickgelu", "openai", return_transform=False)
    pixels = torch.from_numpy(np.stack([encoder.preprocessing.resize(image) for image in SQUARES]))
    with torch.no_grad():
        reference = model.eval().encode_image(encoder.preprocessing.normalise(pixels), normalize=True)
        prompts = ["a cat", *("very " * count + "red" for count in (12, 13, 14, 40, 100))]
        texts = model.encode_text(open_clip.tokenize(prompts), normalize=True)
    assert embed(encoder) == pytest.approx(reference.numpy(), abs=5e-4)
    assert encoder.embed_texts(prompts) == pytest.approx(texts.numpy(), abs=5e-4)
    assert np.array_equal(encoder.embed_texts(prompts)[0], encoder.embed_texts(prompts[:1])[0])


@pytest.mark.parametrize("name", PRESETS["fast"])
def test_adopted_weights_are_those_that_the_library_would_copy(name):
    spec, compute = EncoderSpec.parse(name), choose("cpu", "float32")
    copied = Encoder(name, LOADERS[spec.library](spec), compute)
    assert load_encoder(name, compute).fingerprint == copied.fingerprint
