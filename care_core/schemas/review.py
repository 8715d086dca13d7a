"""Reviewing a job's results: the grid, people's decisions and the spot check."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from care_core.schemas.options import Options
from care_core.schemas.reading import FileName, Name
from care_core.schemas.resources import Action, Page, Split

Verdict = Literal["accept", "reject", "label", "drop"]
Novelty = Literal["new", "newly_doubtful"]
Position = Annotated[int, Field(ge=0, lt=2**31)]


class Selection(Options):
    """Some of a job's images. All the conditions must hold."""

    label: Name | None = Field(None, description="A class that the image was given, or is suggested.")
    given: Name | None = Field(None, description="With `suggested`, a confused pair.")
    suggested: Name | None = None
    added: Name | None = Field(None, description="A tag that the image is suggested, and was not given.")
    removed: Name | None = Field(None, description="A tag that the image was given, and is not suggested.")
    annotator: Name | None = Field(None, description="One who labelled the image.")
    voted: Name | None = Field(None, description="A class that it has a vote for, by `annotator` if that is given.")
    action: Action | None = Field(None, description="As in `labels.csv`, so with people's decisions.")
    finding: Name | None = Field(None, description="A kind of audit finding.")
    split: Split | None = None
    decided: bool | None = Field(None, description="Whether a person has decided on the image.")
    novelty: Novelty | None = Field(None, description="What is new since the previous version's job.")
    spot_check: bool = Field(False, description="Only the spot check's sample, in its random order.")


class DecisionInfo(BaseModel):
    step: str = Field(description="The id of the step that made it.")
    verdict: Verdict
    label: str | None = Field(description="The label that follows from it.")
    by: str
    at: datetime
    spot_check: bool = Field(description="It answers a spot check.")


class Alternative(BaseModel):
    label: str
    probability: float


class Annotation(BaseModel):
    label: str = Field(description="After the job's `class_map`.")
    annotator: str | None


class BoxInfo(BaseModel):
    """In pixels of the upright image, from its top left corner."""

    id: str
    x: float
    y: float
    width: float
    height: float
    image_width: int
    image_height: int


class TagInfo(BaseModel):
    name: str
    given: bool
    chosen: bool = Field(description="It is in `label`: by the person's decision, else by the method's.")
    suggested: bool
    probability: float | None = Field(
        description="That the image has it. Null for an unlikely one that a person chose."
    )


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
    box: BoxInfo | None = Field(None, description="In a dataset of boxes.")
    tags: list[TagInfo] | None = Field(
        None,
        description="In a dataset of tags: the given and the chosen ones, and the likeliest others. Each of the three "
        "labels is then a JSON list of tags.",
    )
    split: Split
    given_label: str | None = Field(description="After the job's `class_map`.")
    label: str | None = Field(description="The label to use: the person's, else the method's.")
    suggested_label: str | None = Field(description="Null where the dataset has no labels.")
    confidence: float
    action: Action
    alternatives: list[Alternative] = Field(
        description="The likeliest classes besides the given and the suggested one."
    )
    rank: int = Field(description="Its place in the order of review, for `after` and `before`.")
    novelty: Novelty | None
    votes: dict[str, str] = Field(description="The class that each expert favours.")
    annotations: list[Annotation] = Field([], description="People's votes, where it has several or they have names.")
    neighbours: list[Neighbour]
    findings: list[ImageFinding]
    decision: DecisionInfo | None


class GridQuery(Selection):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)
    after: Position | None = Field(
        None, description="Begin after this `rank`. Unlike an offset, it never skips an image."
    )
    before: Position | None = Field(None, description="End before this `rank`.")


class ReviewPage(Page[ReviewItem]):
    """`offset` counts the matches before the first item."""

    more: int = Field(description="Matches after the last item.")
    with_others: int = Field(0, description="Matches that were passed over, since other reviewers have them in view.")


class InView(Options):
    positions: list[Position] = Field(max_length=200, description="The images in view. None, to let go of them.")
    revision: int | None = Field(None, description="That of the last answer. While it holds, `progress` is left out.")


class Progress(BaseModel):
    decided: int
    to_review: int = Field(description="Images that are marked `review` and have no decision.")
    expected_wrong: float = Field(description="By the method, the share of wrong labels among the next 100 undecided.")
    found_wrong: float | None = Field(description="The share of the last 50 decisions that went against the method.")
    worthwhile: bool = Field(description="Whether either share is still 5% or more.")


class Standings(BaseModel):
    revision: int
    decisions: dict[int, DecisionInfo | None] = Field(description="By position.")
    progress: Progress | None


class DecisionRequest(Options):
    verdict: Verdict = Field(
        description="accept: the suggested label. reject: the given one. label: another class. drop: leave it out."
    )
    label: Name | None = Field(None, description="The class, for the verdict `label`.")
    tags: list[Name] | None = Field(
        None, max_length=10_000, description="In a dataset of tags, all that the images have, in place of `label`."
    )
    positions: list[Position] | None = Field(None, min_length=1, max_length=10_000, description="The images.")
    files: list[FileName] | None = Field(
        None, min_length=1, max_length=10_000, description="Or their `file`s. A box is `FILE#ID`."
    )
    selection: Selection | None = Field(None, description="Or every image that matches.")
    new_class: bool = Field(False, description="Allows a `label` that the dataset does not have yet.")
    spot_check: bool = Field(False, description="This answers the spot check, for images of its sample.")
    seen: list[Name | None] | None = Field(
        None,
        description="For each of `positions`, the `step` of the decision that you saw on it, or null for none. If "
        "another stands by now, the request is refused.",
    )
    reviewer: Name | None = Field(None, description="Who decides. A key's name takes its place.")

    @model_validator(mode="after")
    def _settle(self) -> Self:
        if [self.positions, self.files, self.selection].count(None) != 2:
            raise ValueError("give one of files, positions or selection")
        if self.spot_check and self.selection:
            raise ValueError("an answer to the spot check names its images")
        if self.seen is not None and len(self.seen) != len(self.positions or ()):
            raise ValueError("seen needs a value for each of positions")
        if (self.label is not None) + (self.tags is not None) != (self.verdict == "label"):
            raise ValueError("the verdict label takes a label or tags, and no other does")
        return self


class Example(BaseModel):
    position: int
    file: str
    label: str | None


class Step(BaseModel):
    """One request's decisions, which are undone together."""

    id: str
    verdict: Verdict
    count: int
    by: str
    at: datetime
    undone: bool = False
    examples: list[Example] = Field([], description="In a list of steps, the first few of its decisions.")


class Imported(BaseModel):
    step: Step | None = Field(description="None if the table holds nothing new.")
    unchanged: int = Field(description="Rows that make no decision, or repeat the one that stands.")


class SpotCheck(BaseModel):
    size: int = Field(description="Images in the sample, or 0 if none has been drawn.")
    decided: int = Field(description="Answers so far.")
    wrong: int = Field(description="Those whose label a person changed or dropped.")
    estimate: float | None = Field(description="The share of the training labels that is still wrong.")
    low: float | None = Field(description="With `high`, its 95% interval.")
    high: float | None
