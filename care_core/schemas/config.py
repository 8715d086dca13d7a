"""A job's options. The REST body, the client's keywords and the command's flags all come from `JobConfig`."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from care_core.errors import InputError
from care_core.schemas.encoders import PRESETS, EncoderSpec, Preset

TEMPLATES = ("a photo of a {}.", "a close-up photo of a {}.", "a blurry photo of a {}.", "an image of {}.")


def _has_slot(template: str) -> str:
    if "{}" not in template:
        raise ValueError("a template needs {} where the class goes, as in 'a photo of a {}.'")
    return template


def _names_encoder(text: str) -> str:
    EncoderSpec.parse(text)
    return text


Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line that names each field."""
    return "; ".join(
        f"{'.'.join(map(str, error['loc']))}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for error in list(errors)[:10]
    )


class JobConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: Literal["calibrated", "care"] = Field("calibrated", description="The cleaning method.")
    tuning: Literal["head"] = Field("head", description="What is trained.")
    epochs: int = Field(20, ge=1, le=1000, description="Epochs of training.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same input and seed give the same labels on one machine.")
    rule: Literal["rankwise", "equations"] = Field("rankwise", description="The `care` method's consensus rule.")

    preset: Preset = Field("balanced", description="Which encoders read the images.")
    encoders: list[Annotated[Phrase, AfterValidator(_names_encoder)]] = Field(
        [], max_length=8, description="Encoders to use in place of the preset's."
    )
    descriptions: dict[str, Phrase] = Field({}, description="For each class, the words to use in place of its name.")
    templates: list[Annotated[Phrase, AfterValidator(_has_slot)]] = Field(
        list(TEMPLATES), min_length=1, max_length=100, description="Prompts, with {} where the class goes."
    )

    min_confidence: float = Field(0, ge=0, le=1, description="Change no label with less confidence than this.")
    suggest_only: bool = Field(False, description="Suggest labels, but change none.")
    protected_classes: list[str] = Field([], description="Classes whose images keep their labels.")
    verified: list[str] = Field([], description="Files or folders whose labels are known to be right.")
    groups: dict[str, list[str]] = Field(
        {}, description="For each group (a patient, a video), the files or folders that must not vouch for each other."
    )

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Like the constructor, but a bad option raises `InputError`."""
        try:
            return cls(**options)
        except ValidationError as error:
            raise InputError(explain(error.errors())) from None

    @property
    def encoder_names(self) -> list[str]:
        """The encoders that the job runs. `care` reads only the first."""
        names = list(dict.fromkeys(self.encoders or PRESETS[self.preset]))
        return names[:1] if self.method == "care" else names

    def prompts(self, name: str) -> list[str]:
        words = self.descriptions.get(name, name.replace("_", " "))
        return [template.replace("{}", words) for template in self.templates]


class JobRequest(JobConfig):
    dataset_id: str = Field(pattern=r"^[0-9a-f]{32}$", description="The `id` that `POST /v1/datasets` returned.")
