"""The audit, on Gaussian classes and made-up pictures whose faults are known."""

import io
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.data.faults import copies, spoilt
from benchmarks.harness.samples import colour_files, encoded
from care_core import relabel
from care_core.arrays.pipeline import run_stages
from care_core.audit.running import audit
from care_core.cleaning.building import build_problem
from care_core.cleaning.methods import clean
from care_core.datasets.images import pixel_statistics
from care_core.datasets.images.picture import Picture
from care_core.encoders.devices import choose
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.tensors.nearest import Nearest
from care_core.tensors.views import Features
from tests.support import blobs, corrupt

SIZES = (40, 30, 20)
SETUP = Setup(JobConfig(epochs=2))


@cache
def scene(seed, side=64):
    """Overlapping blots, with edges at every scale."""
    random, image = np.random.default_rng(seed), Image.new("RGB", (side, side), "grey")
    for size in np.sort(random.uniform(0.05, 0.5, 60))[::-1] * side:
        corner = random.uniform(-0.1, 0.9, 2) * side
        ImageDraw.Draw(image).ellipse([*corner, *(corner + size)], tuple(random.integers(256, size=3)))
    return encoded(image, "PNG")


def scenes(side=64):
    return [scene(seed, side) for seed in range(sum(SIZES))]


def posed(features, labels, files=None, **columns):
    count = len(labels)
    if files:
        columns |= {
            "digests": files,
            "pixel_statistics": np.stack([pixel_statistics.measure(Picture(data)) for data in files]),
        }
    plain = {"train": np.ones(count, bool), "verified": np.zeros(count, bool), "groups": np.arange(count)}
    names = [f"c{number}" for number in range(max(labels) + 1)]
    return build_problem(names, {"v": Features(features)}, {}, choose(), given=np.array(labels), **plain | columns)


def run(*data, adapter=False, **columns):
    return run_stages(posed(*data, **columns), SETUP, adapter=adapter)


def found(result, kind):
    """Each row's related row."""
    (finding,) = (one for one in result.findings if one.kind == kind)
    return dict(zip(finding.rows.tolist(), finding.related.tolist(), strict=True))


def faults(result):
    return {one.kind: one.count for one in result.report.audit if one.count}


def dropped(result):
    return [row for row, action in enumerate(result.actions) if action == "drop"]


def with_copies(sources, files):
    features, truth, _ = blobs(SIZES)
    rows = [*range(len(truth)), *sources]
    return features[rows], truth[rows], scenes() + files


@pytest.mark.parametrize("files", [scenes(32), list(colour_files().values())], ids=["small scenes", "plain patches"])
def test_a_sound_dataset_has_no_findings(files):
    features, truth, _ = blobs(SIZES)
    result = run(features, truth, files, train=np.arange(90) % 9 > 0)
    assert len(result.report.audit) == 9
    assert faults(result) == {}


def test_edited_copies_are_found_by_their_pixels_alone():
    sources, files = copies(scenes(), 20, seed=0)
    features, labels, files = with_copies(sources, files)
    features[90:] = blobs(SIZES)[2][labels[90:]] + np.random.default_rng(5).normal(size=(20, 32))
    result = run(features, labels, files)
    pairs = dict(enumerate(sources, 90))
    assert found(result, "near_duplicate") == pairs | {source: copy for copy, source in pairs.items()}
    assert dropped(result) == list(pairs)


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_dataset_in_which_every_image_has_many_copies(rounds):
    features, truth, _ = blobs((6, 6))
    sources = np.repeat(np.arange(12), 4 * rounds)
    files = [data for source in range(12) for data in copies([scene(source)] * 4 * rounds, 4 * rounds, source)[1]]
    twins = found(run(features[sources], truth[sources], files), "near_duplicate")
    assert (sources[list(twins.values())] == sources[list(twins)]).all()
    assert len(twins) == len(files)


def test_the_largest_copy_is_the_one_kept():
    larger = encoded(Image.open(io.BytesIO(scene(7))).resize((100, 100)), "PNG")
    assert dropped(run(*with_copies([7], [larger]))) == [7]


def test_one_picture_in_other_colours_is_no_copy():
    grey = Image.open(io.BytesIO(scene(500))).convert("L")
    tinted = [
        Image.merge("YCbCr", [grey, *[Image.new("L", grey.size, tint)] * 2]).convert("RGB") for tint in (100, 150)
    ]
    assert faults(run(*with_copies([0, 50], [encoded(image, "PNG") for image in tinted]))) == {}


def test_plain_shapes_are_not_copies_of_each_other():
    random, files = np.random.default_rng(0), []
    for _ in range(sum(SIZES)):
        image, corner = Image.new("RGB", (64, 64), "white"), random.integers(2, 24, 2)
        ImageDraw.Draw(image).ellipse([*corner, *(corner + random.integers(20, 38, 2))], "red")
        files.append(encoded(image, "PNG"))
    assert len(found(run(*blobs(SIZES)[:2], files), "near_duplicate")) <= 4


def test_frames_that_shade_into_each_other_do_not_chain_into_one_set():
    first, last = (Image.open(io.BytesIO(scene(seed))).convert("L") for seed in (500, 501))
    frames = [encoded(Image.blend(first, last, step / 29), "PNG") for step in range(30)]
    result = run(*with_copies([0] * 30, frames))
    assert found(result, "near_duplicate") == {}
    assert dropped(result) == []


def test_a_shot_at_another_exposure_is_listed_but_not_dropped():
    darker = Image.open(io.BytesIO(scene(7))).point(lambda value: 0.93 * value)
    result = run(*with_copies([7], [encoded(darker, "PNG")]))
    assert found(result, "near_duplicate") == {7: 90, 90: 7}
    assert dropped(result) == []


def test_exact_copies_conflicts_and_leaks():
    features, labels, files = with_copies([0, 1, 2], [scene(0), scene(1), scene(2)])
    labels[91] = 2
    result = run(features, labels, files, train=np.arange(93) != 92)
    assert found(result, "exact_duplicate") == {0: 90, 90: 0, 1: 91, 91: 1, 2: 92, 92: 2}
    assert found(result, "near_duplicate") == {}
    assert found(result, "conflicting_duplicate") == {1: 91, 91: 1}
    assert found(result, "leak") == {2: 92, 92: 2}
    assert dropped(result) == [2, 90]
    assert result.actions[91] in ("relabel", "review")
    assert (result.labels >= 0).all()


def test_what_a_person_settled_stays_settled():
    features, labels, files = with_copies([0, 1], [scene(0), scene(1)])
    rows = np.arange(92)
    problem = posed(features, labels, files, train=rows != 0, dropped=rows == 0, verified=np.isin(rows, [1, 91]))
    result = audit(clean(problem, SETUP), SETUP.config)
    assert found(result, "exact_duplicate") == {1: 91, 91: 1}
    assert dropped(result.recommendation) == [0]
    assert 0 not in result.neighbours
    assert np.flatnonzero(result.priority < 0).tolist() == [0, 1, 91]


@pytest.mark.parametrize("kind", ["identical files", "edited files", "features alone"])
def test_copies_cannot_vouch_for_their_wrong_label(kind):
    features, truth, _ = blobs(SIZES)
    random = np.random.default_rng(3)
    features = np.concatenate([features, features[0] + 0.02 * random.normal(size=(24, 32))])
    labels = np.concatenate([[1], corrupt(truth, 0.15)[1:], [1] * 24])
    edits = [copies([scene(0)] * 4, 4, seed)[1] for seed in range(6)]
    files = {"identical files": [scene(0)] * 24, "edited files": [data for part in edits for data in part]}.get(kind)
    assert (run(features, labels, files and scenes() + files).labels[[0, *range(90, 114)]] == 0).all()


@pytest.mark.parametrize("dims", [2, 4, 32])
def test_features_that_are_near_by_chance_are_not_copies(dims):
    features, truth, _ = blobs(dims=dims)
    assert len(found(relabel(truth, features), "near_duplicate")) <= 10


@pytest.mark.parametrize("rate", [0, 0.2])
@pytest.mark.parametrize("clusters", [1, 50])
def test_images_of_no_class_are_found_and_rare_classes_are_not(rate, clusters):
    features, truth, _ = blobs(dims=128)
    random = np.random.default_rng(4)
    outliers = random.normal(size=(clusters, 128))[np.arange(50) % clusters] + random.normal(size=(50, 128))
    labels = np.concatenate([corrupt(truth, rate), random.integers(8, size=50)])
    result = relabel(labels, np.concatenate([features, outliers]))
    rows = np.array(list(found(result, "no_class")))
    assert (rows >= len(truth)).sum() >= (48 if clusters == 1 else 30)
    assert (result.actions[len(truth) :] == "relabel").sum() <= (0 if clusters == 1 else 2)
    assert (rows < len(truth)).sum() <= 2
    assert set(result.actions[rows]) <= {"drop", "review"}
    assert (result.labels == labels)[result.actions == "drop"].all()
    assert (result.labels[: len(truth)] != truth).mean() < 0.01


@pytest.mark.parametrize(("offset", "foreign"), [(0.9, False), (5, True)])
def test_a_mislabelled_clump_is_of_no_class_only_if_it_lies_far_from_every_class(offset, foreign):
    features, truth, centres = blobs(dims=128)
    random = np.random.default_rng(4)
    clump = centres[5] + offset * (random.normal(size=128) + 0.45 * random.normal(size=(6, 128)))
    result = relabel(np.r_[corrupt(truth, 0.1), 0, 1, 2, 3, 4, 6], np.r_[features, clump])
    assert (len(found(result, "no_class")) >= 5) == foreign
    assert set(result.actions[-6:]) <= ({"drop", "review"} if foreign else {"relabel", "review", "keep"})


def test_a_large_part_of_a_dataset_is_never_of_no_class():
    features, truth, _ = blobs(dims=128)
    random = np.random.default_rng(4)
    unsorted = random.normal(size=128) + random.normal(size=(600, 128))
    result = relabel(np.r_[truth, random.integers(8, size=600)], np.r_[features, unsorted])
    assert len(found(result, "no_class")) <= 160
    assert (result.actions == "drop").sum() <= 16


@pytest.mark.parametrize("sizes", [(300, 300, 6, 4, 2, 1), (300, 100)])
@pytest.mark.parametrize("spread", [1, 3])
def test_neither_rare_nor_overlapping_classes_are_strangers(sizes, spread):
    features, truth, _ = blobs(sizes, spread)
    assert len(found(relabel(truth, features), "no_class")) <= spread - 1


@pytest.mark.parametrize("sizes", [(200, 100), (200, 150, 150, 100, 100, 80, 80, 50)])
def test_two_names_for_one_class(sizes):
    features, truth, _ = blobs(sizes)
    labels = np.where((truth == 0) & (np.arange(len(truth)) % 2 == 0), len(sizes), truth)
    (summary,) = (one for one in relabel(labels, features).report.audit if one.kind == "overlapping_classes")
    assert [sorted(pair) for pair in summary.classes] == [["0", str(len(sizes))]]


def test_wrong_labels_are_no_overlap():
    features, truth, _ = blobs()
    assert "overlapping_classes" not in faults(relabel(corrupt(truth, 0.3, pairs=True), features))


def test_blank_tiny_and_blurred_images():
    files, random = scenes(), np.random.default_rng(0)
    for row, kind in enumerate(("blank", "tiny", "blurred")):
        files[row] = spoilt(files[row], kind, random)
    result = run(*blobs(SIZES)[:2], files)
    assert [found(result, kind) for kind in ("blank", "tiny", "blurred")] == [{0: -1}, {1: -1}, {2: -1}]
    assert result.actions[:4].tolist() == ["drop", "review", "review", "keep"]


@pytest.mark.parametrize("grain", [0, 1.5])
def test_a_class_that_is_plain_or_soft_by_nature_is_sound(grain):
    files, random = scenes(), np.random.default_rng(0)
    files[40:70] = [encoded(Image.open(io.BytesIO(one)).filter(ImageFilter.BoxBlur(3)), "PNG") for one in files[40:70]]
    files[70:] = [
        encoded(Image.fromarray(random.normal(grey, grain, (64, 64)).astype(np.uint8)), "PNG") for grey in range(9, 29)
    ]
    assert faults(run(*blobs(SIZES)[:2], files)) == {}


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from(["1", "L", "P", "RGBA", "I;16"]))
@settings(max_examples=25)
def test_looks_have_one_length_for_any_image(width, height, mode):
    vector = pixel_statistics.measure(Picture(encoded(Image.effect_noise((width, height), 40).convert(mode), "PNG")))
    assert vector.shape == pixel_statistics.measure(Picture(scene(0))).shape
    assert np.isfinite(vector).all()
    assert vector[pixel_statistics.SHORT_SIDE] == min(width, height)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=60), st.integers(0, 100))
@settings(max_examples=20)
def test_any_mix_of_copies_gives_sound_findings(pictures, seed):
    random, count = np.random.default_rng(seed), len(pictures)
    labels, train = random.integers(-1, 2, count), random.random(count) < 0.8
    labels[:2], train[:2] = (0, 1), True
    gone = ~train & (random.random(count) < 0.5)
    files, features = [scene(one) for one in pictures], random.normal(size=(6, 8))[pictures]
    result = run(features, labels, files, adapter=True, train=train, test=~train & ~gone, dropped=gone)
    present = np.array(pictures)[~gone]
    twins = found(result, "exact_duplicate")
    assert set(twins) == {row for row in np.flatnonzero(~gone) if (present == pictures[row]).sum() > 1}
    assert all(pictures[row] == pictures[twin] and row != twin and not gone[twin] for row, twin in twins.items())
    assert {pictures[row] for row in range(count) if result.actions[row] != "drop"} == set(present)
    assert all(((one.scores >= 0) & (one.scores <= 1)).all() for one in result.findings)
    assert np.isfinite(result.priority).all()
    Report.model_validate_json(result.report.model_dump_json())


@given(st.integers(0, 100), st.sampled_from([2, 10, 80]), st.sampled_from([0.1, 0.9]))
def test_the_shared_search_equals_a_search_of_the_allowed_images(seed, group_count, share):
    random = torch.Generator().manual_seed(seed)
    features = torch.nn.functional.normalize(torch.randn(80, 5, generator=random))
    allowed, groups = torch.rand(80, generator=random) < share, torch.randint(group_count, (80,), generator=random)
    similarities, rows = Nearest.search(features.__getitem__, allowed).among(allowed, groups, 6)
    table = (features @ features.T).masked_fill(~allowed | (groups[:, None] == groups), -torch.inf)
    assert torch.allclose(similarities, table.topk(rows.shape[1]).values, atol=1e-5)
    assert torch.allclose(similarities, table.gather(1, rows), atol=1e-5)


def test_the_benefit_of_cleaning():
    features, truth, _ = blobs((200, 120, 80, 40))
    rows, original = np.arange(len(truth)), corrupt(truth, 0.4, pairs=True)
    test, checked = rows % 4 == 0, np.where(rows % 8 == 0, truth, -1)
    # People have put every training label right, which the model of the given labels must not know.
    labels = np.where(test, original, truth)
    columns = {"train": ~test, "test": test, "verified": ~test, "checked": checked, "original": original}
    result = run(features, labels, **columns)
    assert ((result.priority >= 0) == (test & (checked == -1))).all()
    benefit = result.report.benefit
    assert (benefit.test_images, benefit.verified_images, benefit.given.training_images) == (110, 55, 330)
    assert benefit.corrected.verified["all"].accuracy > 0.97 > 0.8 > benefit.given.verified["all"].accuracy
    assert benefit.corrected.test["all"].accuracy == pytest.approx((original == truth)[test].mean(), abs=0.03)
    assert list(benefit.given.test) == ["all", "head", "medium", "tail"]


def test_only_test_labels_measure_the_benefit():
    features, truth, _ = blobs(SIZES)
    held_out = np.arange(90) % 5 == 0
    validated, tested = (
        relabel(truth, features, splits=np.where(held_out, split, "train")).report.benefit
        for split in ("validation", "test")
    )
    assert validated is None
    assert tested.given == tested.corrected
    assert tested.given.verified == {}


def test_the_review_starts_with_the_wrong_labels_and_says_why():
    features, truth, _ = blobs(spread=1.8)
    cleaned = clean(posed(features, corrupt(truth, 0.3)), SETUP)
    result = audit(cleaned, SETUP.config)
    wrong = result.recommendation.labels != truth
    assert wrong[np.argsort(-result.priority)[:50]].sum() > 0.35 * wrong.sum() > 5
    assert list(cleaned.estimate.votes) == ["linear v", "neighbours"]
    assert all((vote.cpu().numpy() == truth).mean() > 0.75 for vote in cleaned.estimate.votes.values())
    assert (truth[result.neighbours] == truth[:, None]).mean() > 0.6
    assert (result.neighbours != np.arange(len(truth))[:, None]).all()


@pytest.mark.parametrize("accepted", ["relabel", "keep"])
def test_accepting_the_plain_cases_does_not_spoil_the_rest(accepted):
    features, truth, _ = blobs(spread=1.8)
    original = corrupt(truth, 0.3)
    first = run(features, original)
    seen = np.array(first.actions) == accepted
    again = run(features, np.where(seen, truth, original), verified=seen, reviewed=seen, original=original)
    assert (again.labels != truth).sum() <= 1.15 * (first.labels != truth).sum()
