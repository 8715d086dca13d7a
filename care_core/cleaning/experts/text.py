"""How well each class's prompts describe the image."""

from collections.abc import Iterator
from functools import partial

from care_core.cleaning.experts.base import Expert, fixed
from care_core.cleaning.problem import Problem


def build(problem: Problem) -> Iterator[Expert]:
    for view in problem.views:
        if view.classes is not None:
            # Some prompts are close to every image, which says nothing about any one of them.
            logits = partial(view.text_logits, centre=problem.centres[view.name])
            yield fixed(f"text {view.name}", problem, logits)
