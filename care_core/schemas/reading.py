"""How a dataset is read."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints, field_validator

from care_core.schemas.formats import Layout
from care_core.schemas.options import Options

Name = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
FileName = Annotated[str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding, such as cp1251, gbk or shift_jis") from None
    return codecs.lookup(name).name


class ReadOptions(Options):
    """Each settles something that a dataset may leave ambiguous. They are form fields, keywords and flags."""

    format: Layout | None = Field(None, description="The layout, where more than one fits.")
    file_column: Name | None = Field(None, description="The table's column that names the image.")
    label_column: Name | None = Field(None, description="The table's column that holds the label.")
    split_column: Name | None = Field(None, description="The table's column that names the split.")
    verified_column: Name | None = Field(None, description="The table's column that marks labels known to be right.")
    group_column: Name | None = Field(None, description="The table's column that names each image's group.")
    class_names: list[Name] = Field([], description="The names of the classes 0, 1, 2 and so on.")
    encoding: Annotated[Name, AfterValidator(_known_encoding)] | None = Field(
        None, description="The encoding of tables that are not Unicode, where it is not Windows-1252."
    )


class ReadAgain(ReadOptions):
    """Options that are left out stay as they were, and null removes one."""

    table_upload: Name | None = Field(None, description="The id of a finished upload that holds a label table.")

    @field_validator("class_names", mode="before")
    @classmethod
    def _removed(cls, names: object) -> object:
        return [] if names is None else names


class Change(Options):
    """How a version differs from the one before it."""

    # add, replace: the upload holds further images, or all. labels: a table alone, or nothing. reread: other options.
    kind: Literal["add", "replace", "labels", "reread"] = "add"
    remove: list[FileName] = Field([])
    inherited: list[str] = Field([], description="Reading options that come from the parent, and need not apply.")
