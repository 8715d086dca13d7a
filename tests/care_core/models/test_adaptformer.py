from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import cross_entropy, normalize

from benchmarks.harness.samples import COLOURS, timm_folder
from care_core.arrays.pipeline import run_stages
from care_core.cleaning.building import build_problem
from care_core.cleaning.calibrated import tuned_expert
from care_core.cleaning.methods import METHODS
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder
from care_core.errors import InputError
from care_core.models.training.adaptformer import branch_width, find_blocks
from care_core.models.training.building import start_training
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.tensors.views import Features

TRUTH = np.arange(48) % 3
GIVEN = np.where(np.arange(48) < 6, (TRUTH + 1) % 3, TRUTH)
IMAGES = [
    Image.fromarray(
        np.random.default_rng(row).normal(list(COLOURS.values())[label], 30, (40, 50, 3)).clip(0, 255).astype("uint8")
    )
    for row, label in enumerate(TRUTH)
]
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"))


@pytest.fixture(params=["open_clip", "timm"])
def name(request, tiny_clip, tmp_path):
    return tiny_clip if request.param == "open_clip" else timm_folder(tmp_path, "test_vit") + "@32"


def job(name, device="cpu", precision="float32", **options):
    encoder = load_encoder(name, choose(device, precision))
    resized = [encoder.preprocessing.resize(image) for image in IMAGES]
    images = np.concatenate([encoder.embed_images(resized[start : start + 16]) for start in range(0, 48, 16)])
    features = Features(images, encoder.embed_texts(list(COLOURS)) if encoder.text else None)
    columns = {"given": GIVEN, "train": np.arange(48) < 42, "verified": np.zeros(48, bool), "groups": np.arange(48)}
    config = JobConfig(tuning="adaptformer", epochs=3, batch_size=16, **options)
    problem = build_problem(list(COLOURS), {name: features}, {}, encoder.compute, **columns)
    return problem, Setup(config, pixels=Pixels(encoder, lambda row, _: IMAGES[row]))


def trainer_for(problem, setup):
    rows = problem.labelled.nonzero()[:, 0]
    return start_training(problem.views, len(problem.classes), setup, "test", rows, problem.one_hot)


def one_step(trainer):
    batch, inputs = next(trainer.batches())
    labels = torch.tensor(GIVEN, device=batch.device)[batch]
    trainer.step(inputs, lambda logits, part: cross_entropy(logits[0], labels[part]))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_an_untrained_adapter_leaves_the_encoders_output_unchanged(name, device, precision):
    problem, setup = job(name, device, precision)
    trunk, encoder = trainer_for(problem, setup).model.trunk, setup.pixels.encoder
    images = next(trunk.inputs([torch.arange(8)], None))
    plain = normalize(encoder.visual(images.to(encoder.compute.dtype)).float())
    assert torch.equal(trunk(images), normalize(plain - trunk.centre))


def test_only_adapters_and_classifier_get_gradients(name):
    problem, setup = job(name)
    trainer, visual = trainer_for(problem, setup), setup.pixels.encoder.visual
    before = {key: tensor.clone() for key, tensor in visual.state_dict().items()}
    for _ in range(2):  # Nothing reaches `down` until `up` has left zero.
        one_step(trainer)
    trained = dict(trainer.model.named_parameters())
    assert all(key == "classifier" or key.startswith("trunk.branches.") for key in trained)
    assert all(parameter.grad.abs().sum() > 0 for parameter in trained.values())
    assert all(parameter.grad is None for parameter in visual.parameters())
    assert all(torch.equal(tensor, before[key]) for key, tensor in visual.state_dict().items())


def test_a_branch_reads_the_residual_that_the_mlp_reads(tiny_clip):
    problem, setup = job(tiny_clip)
    trunk, visual = trainer_for(problem, setup).model.trunk, setup.pixels.encoder.visual
    (branch,), (block,) = trunk.branches, visual.transformer.resblocks
    torch.nn.init.normal_(branch.up)
    images = next(trunk.inputs([torch.arange(4)], None))
    tokens = visual._embeds(images)
    residual = tokens + block.attention(block.ln_1(tokens))
    pooled, _ = visual._pool(residual + block.mlp(block.ln_2(residual)) + branch(residual))
    assert torch.allclose(trunk(images), normalize(normalize(pooled @ visual.proj) - trunk.centre), atol=1e-5)


def test_running_out_of_memory_gives_the_same_update_in_smaller_passes(tiny_clip):
    def refuse_above(most):
        def hook(_, inputs):
            if len(inputs[0]) > most:
                raise torch.OutOfMemoryError

        return hook

    whole, cramped, hopeless = (trainer_for(*job(tiny_clip)) for _ in range(3))
    cramped.model.trunk.register_forward_pre_hook(refuse_above(4))
    hopeless.model.trunk.register_forward_pre_hook(refuse_above(0))
    one_step(whole)
    one_step(cramped)
    assert cramped.model.trunk.micro_batch == 3
    for ours, theirs in zip(cramped.model.parameters(), whole.model.parameters(), strict=True):
        assert torch.allclose(ours.grad, theirs.grad, atol=1e-4)
    with pytest.raises(InputError, match="does not fit"):
        one_step(hopeless)


class Killed(Exception):
    pass


class DyingCheckpoints(dict):
    """Kills the run after every checkpoint."""

    load = dict.get

    def save(self, name, data):
        self[name] = data
        raise Killed


@pytest.mark.parametrize("method", ["calibrated", "care", "ibc"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_a_resumed_run_equals_an_unbroken_one(tiny_clip, method, device):
    problem, setup = job(tiny_clip, device, method=method)
    trained = []
    unbroken = run_stages(problem, replace(setup, advance=trained.append), TRUTH)
    trainings = METHODS[method].trainings(setup.config) + (not METHODS[method].leaves_model)
    assert sum(trained) == trainings * setup.config.epochs * int(problem.labelled.sum())

    checkpoints, kills, resumed = DyingCheckpoints(), 0, None
    while resumed is None:
        try:
            resumed = run_stages(problem, replace(setup, checkpoints=checkpoints), TRUTH)
        except Killed:
            kills += 1
    assert kills == 3 * len(checkpoints) == (9 if method == "calibrated" else 3)
    assert resumed.report == unbroken.report
    assert np.array_equal(resumed.labels, unbroken.labels)
    ours, theirs = (each.model.state_dict() for each in (resumed, unbroken))
    assert ours["trunk.branches.0.up"].abs().sum() > 0
    assert all(torch.allclose(ours[key], theirs[key], rtol=0, atol=0 if device == "cpu" else 1e-3) for key in theirs)


def test_the_tuned_expert_never_sees_the_labels_that_it_judges(name, monkeypatch):
    folds = torch.arange(48) // 3 % 2
    monkeypatch.setattr(tuned_expert, "deal", lambda *_: folds)
    problem, setup = job(name)
    altered = replace(problem, given=torch.where(folds == 0, (problem.given + 1) % 3, problem.given))
    with torch.no_grad():
        before, after = (
            tuned_expert.with_tuned_expert(each, setup).predictions[f"tuned {name}"] for each in (problem, altered)
        )
    assert torch.equal(before[folds == 0], after[folds == 0])
    assert not torch.equal(before[folds == 1], after[folds == 1])


def test_folds_keep_groups_whole(tiny_clip):
    problem = replace(job(tiny_clip)[0], groups=torch.arange(48) // 4)
    folds = tuned_expert.deal(problem, 3, seed=0).view(-1, 4)
    assert (folds == folds[:, :1]).all()
    assert folds[:, 0].bincount().tolist() == [4, 4, 4]


@pytest.mark.parametrize(
    ("classes", "least", "width"), [(10, 1, 1), (47, 1, 1), (48, 1, 2), (100, 1, 4), (1000, 16, 32), (100, 16, 16)]
)
def test_branch_width(classes, least, width):
    assert branch_width(classes, 12, least) == width


def test_a_resnet_is_refused(tmp_path):
    with pytest.raises(InputError, match="Use head tuning"):
        find_blocks(load_encoder(timm_folder(tmp_path, "test_resnet"), choose()))
