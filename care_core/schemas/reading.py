"""How a dataset is read."""

import codecs
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from care_core.schemas.formats import Layout
from care_core.schemas.options import Options

Name = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]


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
