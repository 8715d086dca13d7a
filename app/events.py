"""A dataset's or job's state as a stream."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool

from care_core.errors import NotFoundError
from care_core.schemas.resources import ACTIVE, WorkInfo

LOOK_SECONDS = 0.5


async def changes[Info: WorkInfo](info: Info, look: Callable[[], Info]) -> AsyncIterator[Info]:
    """The state now, and after each change, until the work ends or is deleted."""
    yield info
    with suppress(NotFoundError):
        while info.status in ACTIVE:
            await asyncio.sleep(LOOK_SECONDS)
            if (latest := await run_in_threadpool(look)) != info:
                yield (info := latest)
