"""A pipeline's stages, and the one reporter that they share."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from care_core.service.queue.work import Lease

WRITE_SECONDS = 0.25


@dataclass(frozen=True)
class Stage[State]:
    name: str
    share: float  # Of the whole pipeline's progress.
    run: Callable[[State], None]


class Reporter:
    def __init__(self, lease: Lease[Any]) -> None:
        self.seconds: dict[str, float] = {}
        self._lease, self._stage = lease, ""
        self._done = self._share = self._written = self._written_at = 0.0
        self._pace: float | None = None  # Seconds for the whole pipeline.
        self._first: tuple[float, float] | None = None  # The time and progress of the stage's first report.

    def run[State](self, stages: Sequence[Stage[State]], state: State, then: Sequence[Stage[State]] = ()) -> None:
        """Leaves a share of the progress for the stages that are `then` expected."""
        for number, stage in enumerate(stages):
            self._stage, self._first, started = stage.name, None, time.monotonic()
            self._share = (1 - self._done) * stage.share / sum(later.share for later in (*stages[number:], *then))
            self._write(self._done)
            stage.run(state)
            # A stage that had little to do, as when the features are cached, leaves its share to those after it.
            self._done = self._written
            self.seconds[stage.name] = round(time.monotonic() - started, 2)

    def __call__(self, fraction: float) -> None:
        """Reports how much of the current stage is done."""
        now, progress = time.monotonic(), self._done + self._share * min(fraction, 1)
        if now - self._written_at < WRITE_SECONDS or (fraction >= 1 and not self._first):
            return
        since, start = self._first = self._first or (now, progress)
        if progress > start and self._share > (1 - self._done) / 3:  # A minor stage says little of the rest.
            self._pace = (now - since) / (progress - start)
        self._write(progress)

    def counting(self, total: int) -> Callable[[int], None]:
        """For a stage that tells of each part of its `total` as it is done."""
        done = 0

        def advance(part: int) -> None:
            nonlocal done
            done += part
            self(done / total)

        return advance

    def _write(self, progress: float) -> None:
        with self._lease.write() as (_, row):
            row.stage, row.progress = self._stage, round(progress, 4)
            row.eta_seconds = None if self._pace is None else round(self._pace * (1 - progress), 1)
        self._written, self._written_at = progress, time.monotonic()
