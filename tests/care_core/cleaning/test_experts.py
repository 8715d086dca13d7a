import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from care_core.cleaning.experts import linear, neighbours, residuals
from care_core.cleaning.experts.base import Targets
from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import Sparse
from care_core.tensors.nearest import Nearest
from care_core.tensors.views import View
from tests.support import blobs


def random_problem(seed, group_count):
    random = torch.Generator().manual_seed(seed)
    features = normalize(torch.randn(40, 6, generator=random))
    labels = torch.randint(-1, 3, (40,), generator=random)
    groups = torch.randint(group_count, (40,), generator=random)
    train = torch.rand(40, generator=random) < 0.85
    return Problem(["a", "b", "c"], [View("v", features)], labels, train, torch.zeros(40, dtype=torch.bool), groups)


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 40]), st.integers(1, 3))
def test_ridge_equals_refitting_without_each_group(seed, group_count, entries):
    problem = random_problem(seed, group_count)
    features = problem.views[0].images
    targets = Sparse.greatest(torch.randn(40, 3, generator=torch.Generator().manual_seed(seed)), entries)
    dense = torch.zeros(40, 3).scatter_(1, *targets)
    fitted = linear.Ridge(features.__getitem__, problem, 0.5).fit(targets.for_rows(problem.labelled))(problem.rows)
    for group in problem.groups.unique():
        inside = problem.groups == group
        x, y = features[problem.labelled & ~inside], dense[problem.labelled & ~inside]
        weights = torch.linalg.solve(x.T @ x + 0.5 * torch.eye(6), x.T @ y)
        assert torch.allclose(fitted[inside], features[inside] @ weights, atol=1e-4)


def test_among_many_classes_the_linear_expert_keeps_its_order_but_lowers_its_peaks():
    features, truth, _ = blobs((10,) * 60, spread=0.5, dims=128)
    view, everywhere = View("v", normalize(torch.tensor(features).float())), torch.ones(600, dtype=torch.bool)
    labels = torch.tensor(truth)
    problem = Problem(list(map(str, range(60))), [view], labels, everywhere, ~everywhere, torch.arange(600))
    (expert,) = linear.build(problem)
    scores = expert.learn(Targets(labels))(problem.rows)
    plain = linear.Ridge.of_view(view, problem).scores(Sparse.one_hot(labels), labels)(problem.rows)
    assert torch.equal(scores.topk(3).indices, plain.topk(3).indices)
    high = plain > 3
    assert high.any(1).all()
    assert torch.equal(scores[~high], plain[~high])
    assert torch.allclose(scores[high], 3 + 3 * (plain[high] / 3).log())


@pytest.mark.parametrize("group_count", [2, 40])
@pytest.mark.parametrize("kind", [neighbours, residuals])
def test_an_expert_never_sees_the_lesson_of_an_images_group(kind, group_count):
    problem = random_problem(0, group_count)
    (expert,) = kind.build(problem)
    labels = problem.given[problem.labelled]
    group = problem.groups[problem.labelled][0]
    altered = torch.where(problem.groups[problem.labelled] == group, (labels + 1) % 3, labels)
    lessons = [Targets(each if kind is neighbours else labels, Sparse.one_hot(each)) for each in (labels, altered)]
    before, after = (expert.learn(targets)(problem.rows) for targets in lessons)
    inside = problem.groups == group
    assert torch.allclose(normalize(before[inside]), normalize(after[inside]), atol=1e-5)
    assert not torch.allclose(normalize(before[~inside]), normalize(after[~inside]), atol=1e-5)


def test_a_strong_axis_does_not_decide_the_neighbours_vote():
    random, truth = torch.Generator().manual_seed(0), torch.arange(200) % 2
    features = torch.randn(200, 24, generator=random) * torch.tensor([6.0] * 4 + [0.3] * 20)
    features[:, 4:] += truth[:, None] - 0.5
    everywhere = torch.ones(200, dtype=torch.bool)
    problem = Problem(["a", "b"], [View("v", normalize(features))], truth, everywhere, ~everywhere, torch.arange(200))
    (expert,) = neighbours.build(problem := problem.searched())
    plain = truth[problem.nearest.rows[:, :20]].float().mean(1).round()
    assert (plain != truth).sum() > 10 > (expert.learn(Targets(truth))(problem.rows).argmax(1) != truth).sum()


@given(st.integers(0, 10**6), st.integers(1, 20))
def test_enough_neighbours_are_the_nearest_allowed_ones(seed, enough):
    random = torch.Generator().manual_seed(seed)
    features, groups = normalize(torch.randn(150, 6, generator=random)), torch.randint(30, (150,), generator=random)
    allowed = torch.rand(150, generator=random) < 0.4
    similarities, _ = Nearest.search(features.__getitem__, allowed).among(allowed, groups, 30, enough)
    usable = allowed & (groups[:, None] != groups)
    exact = (features @ features.T).masked_fill(~usable, -torch.inf).topk(30).values
    assert similarities[:, :enough].isfinite().all()
    assert torch.allclose(similarities, exact.masked_fill(similarities.isinf(), -torch.inf), atol=1e-5)


def test_surprises_spread_to_similar_images_that_had_none():
    features, kinds, _ = blobs((60, 60, 60), spread=0.5)
    view, everywhere = View("v", normalize(torch.tensor(features).float())), torch.ones(180, dtype=torch.bool)
    problem = Problem(["a", "b"], [view], torch.arange(180) % 2, everywhere, ~everywhere, torch.arange(180))
    (expert,) = residuals.build(problem)
    assert not expert.learn(Targets(problem.given))(problem.rows).any()
    steps = torch.zeros(180, 2)
    steps[:20] = torch.tensor([-0.5, 0.5])
    scores = expert.learn(Targets(problem.given, Sparse.greatest(steps, 2)))(problem.rows)[:, 1]
    assert scores[20:60].min() > max(0, scores[kinds > 0].max())
