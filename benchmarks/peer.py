"""cleanlab, as its users run it: cross-validated logistic regression, then relabelling of what it flags."""

import warnings

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from care_core.method.problem import Problem, join

STEP = 10**0.5  # Between the strengths of regularisation that are tried.


class Cleanlab:
    """Works on the training images, with the features that our method gets."""

    def __init__(self, problem: Problem) -> None:
        self._features = join(problem.centred())[problem.train].cpu().numpy()
        self._given = problem.given[problem.train].cpu().numpy()
        self._tried: dict[tuple[int, int], np.ndarray] = {}
        self._power = self._tune()

    def _predict(self, power: int, seed: int) -> np.ndarray:
        if (power, seed) not in self._tried:
            model = LogisticRegression(C=STEP**power, max_iter=300)
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            with warnings.catch_warnings(action="ignore"):  # Of classes with fewer images than there are folds.
                self._tried[power, seed] = cross_val_predict(
                    model, self._features, self._given, cv=folds, method="predict_proba"
                )
        return self._tried[power, seed]

    def _tune(self) -> int:
        """Climbs to the regularisation with the best held-out likelihood of the given labels."""

        def likelihood(power: int) -> float:
            return np.log(self._predict(power, 0)[np.arange(len(self._given)), self._given] + 1e-12).mean()

        power = 1
        while (best := max((power, power - 1, power + 1), key=likelihood)) != power:
            power = best
        return power

    def relabel(self, seed: int) -> np.ndarray:
        probabilities = self._predict(self._power, seed)
        return np.where(find_label_issues(self._given, probabilities, n_jobs=1), probabilities.argmax(1), self._given)
