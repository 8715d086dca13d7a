"""What `adapter.safetensors` says of itself, in its metadata."""

import json
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

from PIL import Image
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json

from care_core.encoders.base import Preprocessing
from care_core.errors import InputError
from care_core.schemas.options import explain
from care_core.schemas.resources import Task

FORMAT = "care-adapter"
# A model of classes keeps the older version, so that earlier releases still read it.
VERSIONS: dict[Task, str] = {"images": "2", "boxes": "2", "tags": "3"}

Tuning = Literal["head", "adaptformer", "tags"]  # tags: a logistic regression for each, on frozen features.


class Origin(NamedTuple):
    """What a job says of its model. `preprocessing` and `checksums` are by encoder; `counts` are after cleaning."""

    classes: Sequence[str]
    preprocessing: Mapping[str, Preprocessing]
    counts: Sequence[int]
    checksums: Mapping[str, str]
    class_map: Mapping[str, str]
    bands: Sequence[int] = ()
    task: Task = "images"

    def describe(self, tuning: Tuning, scale: float, dims: Mapping[str, int]) -> Description:
        """`dims` has the width of each encoder that the model reads."""
        return Description(
            tuning=tuning,
            scale=scale,
            classes=list(self.classes),
            counts=list(self.counts),
            class_map=dict(self.class_map),
            encoders=list(dims),
            dims=list(dims.values()),
            preprocessing=[self.preprocessing[name] for name in dims],
            checksums=[self.checksums[name] for name in dims],
            bands=list(self.bands),
            crops=self.task == "boxes",
        )


class Description(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    tuning: Tuning
    scale: PositiveFloat
    classes: list[str] = Field(min_length=1)
    counts: list[NonNegativeInt]
    class_map: dict[str, str]  # From the dataset's names to the classes, where the job merged or renamed some.
    encoders: list[str] = Field(min_length=1, max_length=8)
    dims: list[PositiveInt]
    preprocessing: list[Preprocessing]
    checksums: list[str]
    bands: list[PositiveInt] = []  # Of a TIFF, where the dataset was read with some.
    crops: bool = False  # It learnt from boxes.

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for name in ("dims", "preprocessing", "checksums"):
            if len(getattr(self, name)) != len(self.encoders):
                raise ValueError(f"{name} needs one item for each encoder")
        if len(self.counts) != len(self.classes):
            raise ValueError("counts needs one item for each class")
        if self.tuning == "adaptformer" and len(self.encoders) > 1:
            raise ValueError("adaptformer has one encoder")
        for each in self.preprocessing:
            known = each.interpolation.upper() in Image.Resampling.__members__
            if not (known and len(each.mean) == len(each.std) == 3 and min(each.std) > 0):
                raise ValueError("preprocessing needs three means, three positive deviations and a Pillow filter")
        return self

    @property
    def task(self) -> Task:
        return "tags" if self.tuning == "tags" else "boxes" if self.crops else "images"

    @classmethod
    def read(cls, metadata: Mapping[str, str]) -> Self:
        if metadata.get("format") != FORMAT:
            raise InputError("it holds some other model. Use the adapter.safetensors of a job.")
        if (version := metadata.get("format_version", "")) not in VERSIONS.values():
            known = " and ".join(sorted(set(VERSIONS.values())))
            raise InputError(f"its format is version {version!r}, and this release reads {known}. Upgrade CARE.")
        try:
            facts = {
                name: from_json(text) for name, text in metadata.items() if name in cls.model_fields.keys() - {"tuning"}
            }
            return cls.model_validate(facts | {"tuning": metadata.get("tuning")})
        except ValueError as error:
            cause = explain(error.errors()) if isinstance(error, ValidationError) else error
            raise InputError(f"its metadata is damaged ({cause}). Download it again.") from None

    def metadata(self) -> dict[str, str]:
        facts = self.model_dump(exclude={"tuning", *(name for name in ("bands", "crops") if not getattr(self, name))})
        plain = {"format": FORMAT, "format_version": VERSIONS[self.task], "tuning": self.tuning}
        return plain | {name: json.dumps(fact) for name, fact in facts.items()}
