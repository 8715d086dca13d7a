"""What routes ask for."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query, Request
from sqlalchemy import ColumnElement, func, select

from care_core.schemas.resources import Page, WorkInfo
from care_core.service.models import Work
from care_core.service.queue import Queue
from care_core.service.store import Store

Info = TypeVar("Info", bound=WorkInfo)


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _queue(request: Request) -> Queue:
    queue: Queue = request.app.state.queue
    return queue


StoreDep = Annotated[Store, Depends(_store)]
QueueDep = Annotated[Queue, Depends(_queue)]


@dataclass
class Paging:
    store: StoreDep
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0

    def newest_first(self, model: type[Work], shape: type[Info], *conditions: ColumnElement[bool]) -> Page[Info]:
        rows = select(model).where(*conditions).order_by(model.created_at.desc(), model.id)
        with self.store.db.read() as session:
            total = session.execute(select(func.count(model.id)).where(*conditions)).scalar_one()
            items = [shape.model_validate(row) for row in session.scalars(rows.limit(self.limit).offset(self.offset))]
        return Page(items=items, total=total, limit=self.limit, offset=self.offset)


PagingDep = Annotated[Paging, Depends()]
