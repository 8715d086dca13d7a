"""The one place where an action is decided: for a job's rows, after a person's decision, and for a prediction.

The API uses it too, so it must load without torch.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from care_core.schemas.config import JobConfig
from care_core.schemas.resources import Action
from care_core.schemas.review import Verdict

if TYPE_CHECKING:
    from torch import Tensor

    from care_core.cleaning.base import Estimate
    from care_core.cleaning.problem import Problem
    from care_core.cleaning.tags import TagEstimate

ACTIONS: tuple[Action, ...] = ("keep", "relabel", "review", "drop")
SURE = 0.85  # No row of a job with less confidence is `keep` or `relabel`.
# The share of such rows that may be wrong, wherever in its range the noise lies.
WRONG_KEPT, WRONG_RELABELLED = 0.02, 0.05
SURE_PREDICTION = 0.9


@dataclass(frozen=True)
class Recommendation:
    """Each [N]. Classes are positions in the class list, and -1 is no label."""

    labels: NDArray[Any]
    suggested: NDArray[Any]
    confidence: NDArray[Any]
    actions: NDArray[np.str_]


@dataclass(frozen=True)
class TagRecommendation(Recommendation):
    """`labels` and `suggested` are [N, C], true for each tag of an image."""

    tagged: NDArray[np.bool_]  # [N], false where an image stays without a label.


def recommend(problem: Problem, estimate: Estimate, config: JobConfig, review: Tensor, drop: Tensor) -> Recommendation:
    """From a method's estimate, the user's rules, and the images [N] that the audit would `review` or `drop`."""
    suggested = problem.given.where(problem.verified, estimate.suggested)
    least, most = (extreme.of(suggested) for extreme in estimate.extremes)
    confidence = _array(estimate.probabilities.of(suggested).cpu().double().round(decimals=4))
    doubt = _array(1 - least.minimum(most))
    stays = _array(problem.has_label_in(config.protected_classes) | estimate.held_back | drop)
    given, best, train, verified = map(_array, (problem.given, suggested, problem.train, problem.verified))

    confidence[verified] = 1
    may_change = train & ~stays & (confidence >= config.min_confidence) & ((confidence > 0.5) | (given >= 0))
    labels = given if config.suggest_only else np.where(may_change, best, given)

    actions = _by_confidence(confidence, doubt, train, verified, best == given, labels != given)
    actions[verified & (labels != _array(problem.uploaded))] = "relabel"  # A person's change.
    actions[_array(review)] = "review"
    actions[_array(drop | ~problem.present)] = "drop"
    return Recommendation(labels, best, confidence, actions)


def recommend_tags(
    problem: Problem, given: Tensor, estimate: TagEstimate, config: JobConfig, review: Tensor, drop: Tensor
) -> TagRecommendation:
    """The same for the tags that were `given` [N, C]. The confidence is that all the suggested ones are right."""
    fixed, was_tagged = problem.verified[:, None], problem.given >= 0
    suggested = given.where(fixed, estimate.suggested)
    each = estimate.probabilities.where(suggested, 1 - estimate.probabilities).masked_fill(fixed, 1)
    whole, is_open = each.prod(1), problem.train & ~drop & (not config.suggest_only)
    tagged = was_tagged | is_open & (whole > 0.5) & (whole >= config.min_confidence)
    stays = fixed | given & problem.named(config.protected_classes) | (each < config.min_confidence)
    labels = estimate.chosen.where((is_open & tagged)[:, None] & ~stays, given)

    confidence = _array(whole.cpu().double().round(decimals=4))
    confirmed = was_tagged & (suggested == given).all(1)
    marks = problem.train, problem.verified, confirmed, tagged & (suggested == labels).all(1) & ~confirmed
    actions = _by_confidence(confidence, 1 - confidence, *map(_array, marks))
    actions[_array(review)] = "review"
    actions[_array(drop)] = "drop"
    return TagRecommendation(_array(labels), _array(suggested), confidence, actions, _array(tagged))


def _by_confidence(confidence: NDArray[Any], doubt: NDArray[Any], *marks: NDArray[Any]) -> NDArray[np.str_]:
    """Each [N]. A label is `confirmed` where it is the suggested one, and `changed` where that has replaced it."""
    train, verified, confirmed, changed = marks
    actions = np.full(len(confidence), "review", np.array(ACTIONS).dtype)
    for part in (train, ~train):  # Held-out labels must not sway the training rows.
        open_to_doubt = part & (confidence >= SURE) & ~verified
        actions[_safest(open_to_doubt & confirmed, doubt, WRONG_KEPT)] = "keep"
        actions[_safest(open_to_doubt & changed, doubt, WRONG_RELABELLED)] = "relabel"
    actions[verified] = "keep"
    return actions


def without_labels(review: Tensor, drop: Tensor) -> NDArray[np.str_]:
    """For a dataset that is only audited."""
    return np.select([_array(drop), _array(review)], ["drop", "review"], "keep")


def after_decision(verdict: Verdict, changed: bool, settled: bool) -> Action:
    """A decision for a merged class has not `settled` the label in a job that keeps those classes apart."""
    if verdict == "drop":
        return "drop"
    if not settled:
        return "review"
    return "relabel" if changed else "keep"


def for_prediction(labelled: bool, confirmed: bool, confidence: float) -> Action:
    """A given label is checked but never changed, since one model's word is too little for that."""
    if labelled:
        return "keep" if confirmed else "review"
    return "relabel" if confidence >= SURE_PREDICTION else "review"


def _safest(candidates: NDArray[Any], doubt: NDArray[Any], most: float) -> NDArray[Any]:
    """The rows of as many `candidates` [N] as can be taken before their mean `doubt` [N] passes `most`."""
    rows = np.flatnonzero(candidates)
    rows = rows[doubt[rows].argsort(kind="stable")]
    return np.asarray(rows[: ((doubt[rows].astype(float) - most).cumsum() <= 0).sum()])


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.cpu().numpy()
