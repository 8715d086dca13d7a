"""How a dataset is read."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator

from care_core.schemas.formats import Layout
from care_core.schemas.options import Options
from care_core.schemas.resources import Split, Task

Name = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
FileName = Annotated[str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding, such as cp1251, gbk or shift_jis") from None
    return codecs.lookup(name).name


def _has_label(pattern: str) -> str:
    if pattern.count("{label}") != 1 or pattern.count("*") > 10:
        raise ValueError("a pattern needs one {label} and at most ten *, as in {label}_*.jpg")
    return pattern


def _grey_or_colour(bands: list[int]) -> list[int]:
    if len(bands) not in (0, 1, 3):
        raise ValueError("give three bands, for red, green and blue, or one for grey")
    return bands


class ReadOptions(Options):
    """Each settles something that a dataset may leave ambiguous. They are form fields, keywords and flags."""

    format: Layout | None = Field(None, description="The layout, where more than one fits.")
    task: Task | None = Field(
        None, description="What is labelled, where that is open: images with one class each, boxes, or tags."
    )
    file_column: Name | None = Field(None, description="The table's column that names the image.")
    label_column: Name | None = Field(None, description="The table's column that holds the label.")
    split_column: Name | None = Field(None, description="The table's column that names the split.")
    verified_column: Name | None = Field(None, description="The table's column that marks labels known to be right.")
    group_column: Name | None = Field(None, description="The table's column that names each image's group.")
    annotator_column: Name | None = Field(None, description="The table's column that says who gave each label.")
    annotator_columns: list[Name] = Field([], description="The table's columns that each hold one annotator's labels.")
    several_labels: Literal["votes", "tags"] | None = Field(
        None, description="What an image's several labels are, where the table does not show it."
    )
    tag_separator: Annotated[str, StringConstraints(min_length=1, max_length=10, pattern=r"^[^\x00]*$")] | None = Field(
        None, description="What parts the tags in a cell, such as a comma. Write space for a space, or none."
    )
    box_columns: list[Name] = Field([], description="The table's four columns with a box's coordinates, or the one.")
    box_format: Literal["xyxy", "xywh", "cxcywh", "yxyx"] | None = Field(
        None, description="What a table's four numbers are: two corners, a corner and a size, or the centre and a size."
    )
    box_units: Literal["pixels", "fractions", "percent"] | None = Field(
        None, description="Whether a table's coordinates are pixels, or parts of the image's width and height."
    )
    class_names: list[Name] = Field([], description="The names of the classes 0, 1, 2 and so on.")
    split_names: list[Split] = Field([], description="The splits that 0, 1, 2 and so on stand for in the split column.")
    class_depth: int | None = Field(
        None, ge=0, le=20, description="Which folder below the split is the class: 1 for the first. 0 takes them all."
    )
    name_pattern: Annotated[Name, AfterValidator(_has_label)] | None = Field(
        None, description="Where a file's name holds its label, as in {label}_*.jpg. A * stands for any text."
    )
    unlabelled: bool = Field(False, description="Read no labels, so that the images are only audited.")
    bands: Annotated[list[Annotated[int, Field(ge=1, le=65535)]], AfterValidator(_grey_or_colour)] = Field(
        [], description="The bands of a TIFF to show, counted from 1: red, green and blue, or one for grey."
    )
    encoding: Annotated[Name, AfterValidator(_known_encoding)] | None = Field(
        None, description="The encoding of tables that are not Unicode, such as cp1251 or gbk."
    )

    def for_model(self, task: Task) -> Self:
        """For new images. A model of whole images labels whole images, also where boxes lie beside them."""
        is_open = task == "images" and not (self.task or self.box_columns or self.box_format or self.box_units)
        return self.model_copy(update={"task": task}) if is_open else self


class ReadAgain(ReadOptions):
    """Options that are left out stay as they were, and null removes one."""

    table_upload: Name | None = Field(None, description="The id of a finished upload that holds a label table.")

    @field_validator("annotator_columns", "box_columns", "class_names", "split_names", "bands", mode="before")
    @classmethod
    def _removed(cls, names: object) -> object:
        return [] if names is None else names

    @field_validator("unlabelled", mode="before")
    @classmethod
    def _unset(cls, flag: object) -> object:
        return False if flag is None else flag


class Change(Options):
    """How a version differs from the one before it."""

    # add, replace: the upload holds further images, or all. labels: a table alone, or nothing. reread: other options.
    kind: Literal["add", "replace", "labels", "reread"] = "add"
    remove: list[FileName] = Field([])
    inherited: list[str] = Field([], description="Reading options that come from the parent, and need not apply.")
