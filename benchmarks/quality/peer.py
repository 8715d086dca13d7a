"""cleanlab, as its users run it: relabelling from a cross-validated logistic regression, and Datalab's audit."""

import warnings

import numpy as np
import pandas as pd
from cleanlab import Datalab
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import get_label_quality_multiannotator
from cleanlab.multilabel_classification.filter import find_multilabel_issues_per_class
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from care_core.cleaning.problem import Problem

STEP = 10**0.5  # Between the strengths of regularisation that are tried.


class Cleanlab:
    """Works on the training images, with the features that our method gets."""

    def __init__(self, problem: Problem, grouped: bool = False) -> None:
        """If it is `grouped`, no fold splits one of the problem's groups."""
        self._groups = problem.groups[problem.train].cpu().numpy() if grouped else None
        self._features = problem.joined(problem.rows[problem.train]).cpu().numpy()
        # It wants the classes numbered without a gap, and a class may have no label left.
        self._classes, self._given = np.unique(problem.given[problem.train].cpu().numpy(), return_inverse=True)
        self._tried: dict[tuple[int, int], np.ndarray] = {}
        self._power = self._tune()

    def _predict(self, power: int, seed: int) -> np.ndarray:
        if (power, seed) not in self._tried:
            model = LogisticRegression(C=STEP**power, max_iter=300)
            folds = (StratifiedKFold if self._groups is None else StratifiedGroupKFold)(
                5, shuffle=True, random_state=seed
            )
            with warnings.catch_warnings(action="ignore"):  # Of classes with fewer images than there are folds.
                self._tried[power, seed] = cross_val_predict(
                    model, self._features, self._given, groups=self._groups, cv=folds, method="predict_proba"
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

    def review_order(self, seed: int) -> np.ndarray:
        """The worst label quality scores first."""
        return get_label_quality_scores(self._given, self._predict(self._power, seed)).argsort(kind="stable")

    def relabel(self, seed: int) -> np.ndarray:
        probabilities = self._predict(self._power, seed)
        flagged = find_label_issues(self._given, probabilities, n_jobs=1)
        return self._classes[np.where(flagged, probabilities.argmax(1), self._given)]

    def crowdlab(self, votes: np.ndarray) -> np.ndarray:
        """From votes [N, T], negative where there is none. The model has learnt from their majority."""
        probabilities = np.zeros((len(votes), max(votes.max(), self._classes.max()) + 1))
        probabilities[:, self._classes] = self._predict(self._power, 0)
        table = pd.DataFrame(np.where(votes < 0, np.nan, votes))
        with warnings.catch_warnings(action="ignore"):
            found = get_label_quality_multiannotator(
                table, probabilities, return_detailed_quality=False, return_annotator_stats=False, verbose=False
            )
        return found["label_quality"]["consensus_label"].to_numpy()


def flip_flagged_tags(problem: Problem, given: np.ndarray) -> np.ndarray:
    """The tags [N, C] without cleanlab's issues, by the regularisation that has the best held-out likelihood."""
    features, folds = problem.joined(problem.rows).cpu().numpy(), KFold(5, shuffle=True, random_state=0)
    models = (OneVsRestClassifier(LogisticRegression(C=STEP**power, max_iter=300)) for power in (1, 2, 3))
    with warnings.catch_warnings(action="ignore"):  # Of tags that a fold lacks.
        tried = (cross_val_predict(model, features, given, cv=folds, method="predict_proba") for model in models)
        best = max(tried, key=lambda chances: np.log(np.where(given, chances, 1 - chances) + 1e-12).mean())
        return given ^ find_multilabel_issues_per_class([np.flatnonzero(row).tolist() for row in given], best, n_jobs=1)


def dawid_skene(votes: np.ndarray) -> np.ndarray:
    """crowd-kit's, which reads the votes alone."""
    from crowdkit.aggregation import DawidSkene  # Slow to import.

    tasks, workers = np.nonzero(votes >= 0)
    table = pd.DataFrame({"task": tasks, "worker": workers, "label": votes[tasks, workers]})
    return DawidSkene(n_iter=100).fit_predict(table).sort_index().to_numpy()


def datalab(problem: Problem, issue: str) -> tuple[np.ndarray, np.ndarray]:
    """Which images Datalab flags with its default settings, and their scores, higher where worse."""
    lab = Datalab({"label": problem.given.tolist()}, label_name="label", verbosity=0)
    lab.find_issues(features=problem.joined(problem.rows).cpu().numpy(), issue_types={issue: {}})
    issues = lab.get_issues(issue)
    return issues[f"is_{issue}_issue"].to_numpy(), 1 - issues[f"{issue}_score"].to_numpy()
