"""Running a method on a case, and a log of the figures from which an interrupted benchmark goes on."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.data.sets import Case
from care_core.arrays.pipeline import run_stages
from care_core.schemas.config import JobConfig

Figures = dict[str, float]


def run_ours(case: Case, config: JobConfig, adapter: bool = True) -> Figures:
    problem = case.problem(config)
    started = time.perf_counter()
    cleaned = run_stages(problem, case.images.setup(config, case.inside), case.numbers("true_label"), adapter)
    seconds = time.perf_counter() - started
    suggested = [problem.classes[number] for number in cleaned.suggested]
    figures = case.score(
        cleaned.labels, suggested_label=suggested, confidence=cleaned.confidence, action=cleaned.actions
    )
    figures |= {
        "seconds": seconds,
        "estimated_noise": 100 * cleaned.report.estimated_noise_rate,
        "sure_changes": 100 * cleaned.report.actions["relabel"] / max(1, cleaned.report.changed),
    }
    if scores := cleaned.report.evaluation.model:
        figures["test_accuracy"] = 100 * scores["all"].accuracy
    return figures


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

    def ours(self, case: Case, title: str, seeds: int, adapter: bool = True, **options: object) -> Figures:
        return self.mean(str(case), title, seeds, lambda seed: run_ours(case, JobConfig(seed=seed, **options), adapter))
