"""One progress bar, in a notebook or on a terminal."""

from collections.abc import Callable
from typing import Self

from tqdm.auto import tqdm

from care_core.schemas.resources import STAGE_TITLES, WorkInfo


class Bar:
    def __init__(self, shown: bool) -> None:
        self._bar = tqdm(total=1, bar_format="{desc} {bar} {percentage:3.0f}% {elapsed}{postfix}", disable=not shown)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def counting(self, title: str, total: int) -> Callable[[int], None]:
        self._bar.set_description_str(title)

        def advance(count: int) -> None:
            self._bar.update(min(count / total, 1 - self._bar.n))

        return advance

    def show(self, work: WorkInfo) -> None:
        self._bar.n = work.progress
        self._bar.set_postfix_str(f"{tqdm.format_interval(work.eta_seconds)} left" if work.eta_seconds else "", False)
        self._bar.set_description_str(STAGE_TITLES.get(work.stage, str(work.stage)))
