from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.dependencies import KeyDep, NewId, PagingDep, StoreDep
from care_core.schemas.resources import Page
from care_core.schemas.review import DecisionRequest, ReviewItem, Selection, SpotCheck, Step
from care_core.service.review import decisions, grid, spot_check

router = APIRouter(prefix="/v1/jobs", tags=["review"])


class GridQuery(Selection):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)


@router.get("/{id}/review")
def list_images(id: str, store: StoreDep, query: Annotated[GridQuery, Query()]) -> Page[ReviewItem]:
    """The images that are most worth a look first, each with its experts' votes, neighbours and findings."""
    return grid.page(store, id, query, query.limit, query.offset)


@router.post("/{id}/decisions", status_code=201)
def decide(id: str, body: DecisionRequest, store: StoreDep, key: KeyDep, new_id: NewId) -> Step:
    """Records a person's decision on one image or many. It overrides the method in every export."""
    return decisions.decide(store, id, body, new_id, key.name if key else body.reviewer or "local")


@router.get("/{id}/decisions")
def list_steps(id: str, paging: PagingDep) -> Page[Step]:
    """The steps in which the dataset's decisions were made, newest first."""
    return decisions.steps(paging.store, id, paging.limit, paging.offset)


@router.delete("/{id}/decisions/{step}", status_code=204)
def undo(id: str, step: str, store: StoreDep) -> None:
    """Takes a step's decisions back."""
    decisions.undo(store, id, step)


@router.post("/{id}/spot-check", status_code=201)
def draw_sample(id: str, store: StoreDep, new_id: NewId) -> SpotCheck:
    """Draws 100 training images at random. List them with `spot_check=true`, and decide on each."""
    return spot_check.draw(store, id, new_id)


@router.get("/{id}/spot-check")
def get_estimate(id: str, store: StoreDep) -> SpotCheck:
    """The share of wrong labels that is left, from the decisions on the sample so far."""
    return spot_check.estimate(store, id)
