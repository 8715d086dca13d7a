"""What routes ask for."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import BackgroundTasks, Depends, Header, Query, Request
from fastapi.security import HTTPBearer
from sqlalchemy import ColumnElement, func, select

from care_core.schemas.resources import Page, WorkInfo
from care_core.service import idempotency
from care_core.service.db.tables import Key, Work, new_id
from care_core.service.storage.store import Store


async def _key(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Key | None:
    """`Access` has checked it. The scheme is named here for the OpenAPI page."""
    key: Key | None = request.state.key
    return key


KeyDep = Annotated[Key | None, Depends(_key)]


async def _store(request: Request, key: KeyDep) -> Store:
    store: Store = request.app.state.store
    return store.owned_by(key.owner if key else "")


StoreDep = Annotated[Store, Depends(_store)]


async def _new_id(
    request: Request,
    store: StoreDep,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="Repeating a request with the same key makes nothing twice.")
    ] = None,
) -> str:
    return idempotency.fingerprint(store.db.owner, request.url.path, idempotency_key) if idempotency_key else new_id()


NewId = Annotated[str, Depends(_new_id)]


async def _dispatch(request: Request, afterwards: BackgroundTasks) -> None:
    afterwards.add_task(request.app.state.queue.dispatch)


QUEUES_WORK = [Depends(_dispatch)]  # For a route's `dependencies`: tells the workers once the answer is sent.


Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


@dataclass
class Paging:
    store: StoreDep
    limit: Limit = 100
    offset: Offset = 0

    def newest_first[Info: WorkInfo](
        self, model: type[Work], shape: type[Info], *conditions: ColumnElement[bool]
    ) -> Page[Info]:
        conditions = (model.owner == self.store.db.owner, *conditions)
        rows = select(model).where(*conditions).order_by(model.created_at.desc(), model.id)
        with self.store.db.read() as session:
            total = session.execute(select(func.count(model.id)).where(*conditions)).scalar_one()
            items = [shape.model_validate(row) for row in session.scalars(rows.limit(self.limit).offset(self.offset))]
        return Page(items=items, total=total, limit=self.limit, offset=self.offset)


PagingDep = Annotated[Paging, Depends()]
