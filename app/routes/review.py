from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.dependencies import KeyDep, NewId, PagingDep, StoreDep
from app.form import documented_form, received
from care_core.errors import InputError
from care_core.schemas.reading import Name, ReadOptions
from care_core.schemas.resources import Page
from care_core.schemas.review import (
    DecisionRequest,
    GridQuery,
    Imported,
    InView,
    ReviewPage,
    SpotCheck,
    Standings,
    Step,
)
from care_core.service.db.tables import Key
from care_core.service.review import claims, decisions, grid, history, importing, spot_check

router = APIRouter(prefix="/v1/jobs", tags=["review"])


Holder = Annotated[str, Path(pattern=r"^[\w-]{1,64}$", description="Any name for one reviewer's view, such as a tab.")]


class ImportFields(ReadOptions):
    new_classes: bool = Field(False, description="Allows labels that the dataset does not have yet.")
    reviewer: Name | None = Field(None, description="Who decides. A key's name takes its place.")


TABLE = {"table": "A table with a column of files, and one of labels or of decisions."}


@router.get("/{id}/review")
def list_images(id: str, store: StoreDep, query: Annotated[GridQuery, Query()]) -> ReviewPage:
    """The images that are most worth a look first, each with its experts' votes, neighbours and findings."""
    return grid.page(store, id, query)


@router.post("/{id}/claims/{holder}")
def hand_out(id: str, holder: Holder, store: StoreDep, query: Annotated[GridQuery, Query()]) -> ReviewPage:
    """The same list, without the images that other reviewers have in view. The holder now has these for 30 seconds."""
    return claims.hand_out(store, id, holder, query)


@router.put("/{id}/claims/{holder}")
def renew_claim(id: str, holder: Holder, body: InView, store: StoreDep) -> Standings:
    """Keeps images for 30 seconds more, and gives the decisions that stand on them and the review's progress."""
    return claims.renew(store, id, holder, body)


@router.post("/{id}/decisions", status_code=201)
def decide(id: str, body: DecisionRequest, store: StoreDep, key: KeyDep, new_id: NewId) -> Step:
    """Records a person's decision on one image or many. It overrides the method in every export."""
    return decisions.decide(store, id, body, new_id, _who(key, body.reviewer))


@router.post("/{id}/decisions/import", status_code=201, openapi_extra=documented_form(TABLE, ImportFields))
async def import_decisions(id: str, request: Request, store: StoreDep, key: KeyDep, new_id: NewId) -> Imported:
    """Records the decisions in a table, as one step."""
    async with received(request, store, TABLE, ImportFields) as (files, fields):
        if "table" not in files:
            raise InputError("The form needs the file 'table'.")
        arguments = files["table"], fields, fields.new_classes, new_id, _who(key, fields.reviewer)
        return await run_in_threadpool(importing.import_table, store, id, *arguments)


def _who(key: Key | None, reviewer: str | None) -> str:
    return key.name if key else reviewer or "local"


@router.get("/{id}/decisions")
def list_steps(id: str, paging: PagingDep, with_undone: bool = False) -> Page[Step]:
    """The steps in which the dataset's decisions were made, newest first."""
    return history.steps(paging.store, id, paging.limit, paging.offset, with_undone)


@router.delete("/{id}/decisions/{step}", status_code=204)
def undo(id: str, step: str, store: StoreDep) -> None:
    """Takes a step's decisions back."""
    history.set_undone(store, id, step, undone=True)


@router.post("/{id}/decisions/{step}/redo", status_code=204)
def redo(id: str, step: str, store: StoreDep) -> None:
    """Brings back a step that was undone."""
    history.set_undone(store, id, step, undone=False)


@router.post("/{id}/spot-check", status_code=201)
def draw_sample(id: str, store: StoreDep, new_id: NewId) -> SpotCheck:
    """Draws 100 training images at random. List them with `spot_check=true`, and decide on each with `spot_check`."""
    return spot_check.draw(store, id, new_id)


@router.get("/{id}/spot-check")
def get_estimate(id: str, store: StoreDep) -> SpotCheck:
    """The share of wrong labels that is left, from the answers so far."""
    return spot_check.estimate(store, id)
