"""How a dataset is read, and the formats in which results are handed back."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from care_core.schemas.options import Options

Name = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Layout = Literal[
    "folders",
    "table",
    "imagefolder",
    "parquet",
    "label-studio",
    "cvat",
    "roboflow",
    "webdataset",
    "lists",
    "fiftyone",
]
ExportName = Literal[
    "csv", "jsonl", "parquet", "probabilities", "table", "folders", "imagefolder", "label-studio", "cvat", "fiftyone"
]
EXPORT_FILES: dict[ExportName, str] = {
    "csv": "labels.csv",
    "jsonl": "labels.jsonl",
    "parquet": "labels.parquet",
    "probabilities": "probabilities.npz",
    "table": "tables.zip",  # A single table is named after the user's own.
    "folders": "folders.zip",
    "imagefolder": "imagefolder.zip",
    "label-studio": "label-studio.json",
    "cvat": "cvat.zip",
    "fiftyone": "fiftyone.zip",
}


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
