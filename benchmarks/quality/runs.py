"""Running a method on a case, and a log of the figures from which an interrupted benchmark goes on."""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import mean

from benchmarks.data.families import Trial
from benchmarks.quality.peer import Cleanlab
from benchmarks.quality.scoring import Figures, score_labels, score_result
from care_core.arrays.pipeline import run_stages
from care_core.schemas.config import JobConfig


def run_ours(trial: Trial, config: JobConfig, adapter: bool) -> Figures:
    problem, setup = trial.images.problem(config, trial.rows, trial.given), trial.images.setup(config, trial.rows)
    return score_result(trial, run_stages(problem, setup, trial.truth, adapter and not trial.train.all()))


class Log:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path and path.exists() else []
        self._known: dict[str, Figures] = dict(map(json.loads, lines))

    def mean(self, case: str, method: str, seeds: int, run: Callable[[int], Figures]) -> Figures:
        """The figures' means over the seeds. Only what the log lacks is run."""
        keys = [f"{case} {method} {seed}" for seed in range(seeds)]
        for seed, key in enumerate(keys):
            if key not in self._known:
                self._known[key] = run(seed)
                print(key, self._known[key]["wrong_after"], file=sys.stderr, flush=True)
                if self._path:
                    with self._path.open("a") as stream:
                        print(json.dumps([key, self._known[key]]), file=stream)
        return {name: mean(self._known[key][name] for key in keys) for name in self._known[keys[0]]}

    def ours(self, trial: Trial, title: str, seeds: int, adapter: bool = True, **options: object) -> Figures:
        return self.mean(
            trial.name, title, seeds, lambda seed: run_ours(trial, JobConfig(seed=seed, **options), adapter)
        )

    def cleanlab(self, trial: Trial, seeds: int, grouped: bool = False) -> Figures:
        tuned, title = cache(lambda: Cleanlab(trial.problem(), grouped)), "cleanlab" + " grouped" * grouped
        return self.mean(trial.name, title, seeds, lambda seed: score_labels(trial, tuned().relabel(seed)))
