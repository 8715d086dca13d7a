"""The `calibrated` method: one model of the true classes, the experts and the wrong labels.

Experts score each item's classes without seeing its labels. Their weighted sum is the consensus p(c | item), and the
noise turns a true class c into labels. The objective is the likelihood of labels that are held out,

    sum over items of  log  sum over c of  p(c | item) * P(the item's labels | c, item)

times that of the spot check's answers and the priors. It often has a ridge instead of a peak, along which hard images
turn into wrong labels. So the result is a posterior, from which three hypotheses are taken: with the least noise,
the likeliest and the most.

    noise/        P(labels | c, item): the items and their annotations, and which mistakes are made
    annotators    how each one's labels differ from that, where an image has several
    hypothesis    one value of the parameters, and `grid` for many at once
    fitting       EM on held-out folds, in `chains`, with `expert_training` for the experts' part
    posterior     the three hypotheses, with `error_prior`
    inference     each image's probabilities under those
    changes       which labels to change
"""

from typing import Self

from care_core.cleaning.base import Method
from care_core.cleaning.calibrated.inference import infer
from care_core.cleaning.calibrated.tuned_expert import with_tuned_expert
from care_core.cleaning.problem import Problem
from care_core.schemas.config import JobConfig


class Calibrated(Method):
    def fit(self, problem: Problem) -> Self:
        if self.trainings(self.setup.config):
            problem = with_tuned_expert(problem, self.setup)
        self.estimate = infer(problem, self.setup.config.seed, self.on_round)
        return self

    @staticmethod
    def trainings(config: JobConfig) -> int:
        """The tuned expert trains on each image in every fold but its own."""
        return config.folds - 1 if config.tuning == "adaptformer" else 0
