from itertools import combinations

import torch
from hypothesis import given
from hypothesis import strategies as st

from care_core.audit.base import Evidence
from care_core.audit.boxes import doubled, empty, outside
from care_core.cleaning.base import Estimate
from care_core.cleaning.problem import Problem


def evidence(boxes, files=None, labels=None):
    """Boxes in images of 100 by 50 pixels, whose labels all stand."""
    rows = torch.arange(len(boxes))
    places = torch.tensor([[*box, 100, 50] for box in boxes], dtype=torch.float32)
    given, files = (rows * 0 if column is None else torch.tensor(column) for column in (labels, files))
    problem = Problem(["a", "b"], [], given, rows >= 0, rows < 0, files, boxes=places, files=files)
    return Evidence(problem, None, Estimate.without_classes(problem))


def overlap(ours, theirs):
    across, down = (
        max(0, min(ours[at] + ours[at + 2], theirs[at] + theirs[at + 2]) - max(ours[at], theirs[at])) for at in (0, 1)
    )
    return across * down / (ours[2] * ours[3] + theirs[2] * theirs[3] - across * down)


BOXES = st.tuples(st.integers(0, 1), st.tuples(*[st.integers(0, 6)] * 2, *[st.sampled_from([23, 29, 31])] * 2))


@given(st.lists(BOXES, min_size=1, max_size=20))
def test_doubled_boxes_are_those_that_comparing_every_pair_finds(items):
    files, boxes = zip(*items, strict=True)
    pairs = [
        (first, second)
        for first, second in combinations(range(len(boxes)), 2)
        if files[first] == files[second] and overlap(boxes[first], boxes[second]) >= doubled.LEAST_OVERLAP
    ]
    marks = doubled.run(evidence(boxes, files))
    assert set(marks.found.nonzero()[:, 0].tolist()) == {row for pair in pairs for row in pair}
    assert set(marks.spare.nonzero()[:, 0].tolist()) == {second for _, second in pairs}


def test_doubled_boxes_of_two_classes_are_for_a_person_to_settle():
    marks = doubled.run(evidence([(5, 5, 20, 20)] * 2, labels=[0, 1]))
    assert (marks.review.tolist(), marks.spare.tolist()) == ([True, True], [False, False])


def test_empty_boxes_and_those_outside_their_image():
    sound, past_by_rounding, half_out, all_out = (0, 0, 100, 50), (97, -1, 4, 4), (80, 10, 40, 10), (10, 50, 5, 1)
    found = evidence([sound, past_by_rounding, half_out, all_out, (5, 5, 0, 9), (9, 9, -4, 4)])
    assert empty.run(found).found.tolist() == [False] * 4 + [True] * 2
    assert outside.run(found).found.tolist() == [False, False, True, True, False, False]
    assert outside.run(found).unfit.tolist() == [False, False, False, True, False, False]
