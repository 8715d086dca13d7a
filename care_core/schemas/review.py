"""Reviewing a job's results: the grid, people's decisions and the spot check."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from care_core.schemas.options import Options
from care_core.schemas.reading import Name
from care_core.schemas.resources import Action, Split

Verdict = Literal["accept", "reject", "label", "drop"]
Position = Annotated[int, Field(ge=0, lt=2**31)]


class Selection(Options):
    """Some of a job's images. All the conditions must hold."""

    label: Name | None = Field(None, description="A class that the image was given, or is suggested.")
    given: Name | None = Field(None, description="With `suggested`, a confused pair.")
    suggested: Name | None = None
    action: Action | None = Field(None, description="The method's, whatever people decided since.")
    finding: Name | None = Field(None, description="A kind of audit finding.")
    split: Split | None = None
    decided: bool | None = Field(None, description="Whether a person has decided on the image.")
    spot_check: bool = Field(False, description="Only the spot check's sample, in its random order.")


class DecisionInfo(BaseModel):
    step: str = Field(description="The id of the step that made it.")
    verdict: Verdict
    label: str | None = Field(description="The label that follows from it.")
    by: str
    at: datetime


class Neighbour(BaseModel):
    position: int
    file: str
    given_label: str | None
    label: str | None


class ImageFinding(BaseModel):
    kind: str
    score: float
    related: Neighbour | None = Field(description="The other image of a duplicate or a leak.")


class ReviewItem(BaseModel):
    position: int = Field(description="Names the image in decisions, and in `GET /v1/datasets/{id}/images/{position}`.")
    file: str
    split: Split
    given_label: str | None = Field(description="After the job's `class_map`.")
    label: str | None = Field(description="The label to use: the person's, else the method's.")
    suggested_label: str
    confidence: float
    action: Action = Field(description="The method's.")
    votes: dict[str, str] = Field(description="The class that each expert favours.")
    neighbours: list[Neighbour]
    findings: list[ImageFinding]
    decision: DecisionInfo | None


class DecisionRequest(Options):
    verdict: Verdict = Field(
        description="accept: the suggested label. reject: the given one. label: another class. drop: leave it out."
    )
    label: Name | None = Field(None, description="The class, for the verdict `label`.")
    positions: list[Position] | None = Field(None, min_length=1, max_length=10_000, description="The images.")
    selection: Selection | None = Field(None, description="In place of `positions`: every image that matches.")
    seen: list[Name | None] | None = Field(
        None,
        description="For each of `positions`, the `step` of the decision that you saw on it, or null for none. If "
        "another stands by now, the request is refused.",
    )
    reviewer: Name | None = Field(None, description="Who decides. A key's name takes its place.")

    @model_validator(mode="after")
    def _settle(self) -> Self:
        if (self.positions is None) == (self.selection is None):
            raise ValueError("give either positions or selection")
        if self.seen is not None and len(self.seen) != len(self.positions or ()):
            raise ValueError("seen needs a value for each of positions")
        if (self.label is None) == (self.verdict == "label"):
            raise ValueError("the verdict label takes a label, and no other does")
        return self


class Step(BaseModel):
    """One request's decisions, which are undone together."""

    id: str
    verdict: Verdict
    count: int
    by: str
    at: datetime


class SpotCheck(BaseModel):
    size: int = Field(description="Images in the sample, or 0 if none has been drawn.")
    decided: int
    wrong: int = Field(description="Those whose label a person changed or dropped.")
    estimate: float | None = Field(description="The share of the training labels that is still wrong.")
    low: float | None = Field(description="With `high`, its 95% interval.")
    high: float | None
