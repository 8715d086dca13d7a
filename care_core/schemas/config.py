"""A job's options. The REST body, the client's keywords and the command's flags all come from `JobOptions`."""

from copy import copy
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from care_core.schemas.encoders import PRESETS, EncoderSpec, Preset
from care_core.schemas.methods import METHODS, MethodName
from care_core.schemas.options import Options
from care_core.schemas.reading import Name

TEMPLATES = ("a photo of a {}.", "a close-up photo of a {}.", "a blurry photo of a {}.", "an image of {}.")
PAPER = {"method": "care", "tuning": "adaptformer", "encoders": ["open_clip:ViT-B-16-quickgelu/openai"]}
INHERITED = ("class_map", "descriptions", "templates")  # By the jobs of a later version.
SUPPLIED_FILES = ("embeddings_file", "predictions_file")
K_VALUES: dict[str, list[int]] = {"power": [], "log": [], "linear": [9, 1], "step": [8, 4, 2], "constant": [4]}


def _has_slot(template: str) -> str:
    if "{}" not in template:
        raise ValueError("a template needs {} where the class goes, as in 'a photo of a {}.'")
    return template


def _names_encoder(text: str) -> str:
    EncoderSpec.parse(text)
    return text


Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class JobConfig(Options):
    """How to clean. It stays small, whatever the dataset."""

    method: MethodName = Field("calibrated", description="The cleaning method.")
    tuning: Literal["head", "adaptformer"] = Field("head", description="What is trained. adaptformer wants a GPU.")
    recipe: Literal["default", "paper"] = Field(
        "default", description="paper: the CARE paper's method, tuning, encoder and optimiser, unless set otherwise."
    )
    epochs: int = Field(20, ge=1, le=1000, description="Epochs of training; 40 for ibc.")
    batch_size: int | None = Field(None, ge=1, le=65536, description="Images for each update, if not the recipe's.")
    learning_rate: float | None = Field(None, gt=0, le=10, description="The first rate, if not the recipe's.")
    folds: int = Field(2, ge=2, le=10, description="Folds of the tuned expert, for calibrated with adaptformer.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same input and seed give the same labels on one machine.")

    rule: Literal["rankwise", "equations"] = Field("rankwise", description="care: the consensus rule.")
    experts: list[Literal["text", "image", "base"]] = Field(
        ["text", "image", "base"], min_length=1, description="care: any of text, image and base."
    )
    base_weight: float = Field(1, ge=0, le=100, description="care: the given label's vote in each epoch.")
    k_form: Literal["power", "log", "linear", "step", "constant"] = Field(
        "power", description="care: how K follows from a class's count."
    )
    k_values: list[Annotated[int, Field(ge=1, le=10**6)]] = Field(
        [], description="care: K itself (constant), its most and least (linear), or head, medium and tail (step)."
    )
    loss: Literal["adjusted", "plain"] = Field("adjusted", description="care: with or without logit adjustment.")

    preset: Preset = Field("balanced", description="Which encoders read the images.")
    encoders: list[Annotated[Phrase, AfterValidator(_names_encoder)]] = Field(
        [], max_length=8, description="Encoders to use in place of the preset's."
    )
    descriptions: dict[str, Phrase] = Field({}, description="For each class, the words to use in place of its name.")
    templates: list[Annotated[Phrase, AfterValidator(_has_slot)]] = Field(
        list(TEMPLATES), min_length=1, max_length=100, description="Prompts, with {} where the class goes."
    )

    class_map: dict[Name, Name] = Field({}, description="For some classes, a new name. Classes with one name merge.")
    min_confidence: float = Field(0, ge=0, le=1, description="Change no label with less confidence than this.")
    suggest_only: bool = Field(False, description="Suggest labels, but change none.")
    protected_classes: list[str] = Field([], description="Classes whose images keep their labels.")
    embeddings_file: Name | None = Field(None, description="Your own embeddings, to be used beside the encoders'.")
    predictions_file: Name | None = Field(None, description="Another model's probabilities, as one more expert.")
    webhook: Name | None = Field(
        None, description="A URL to call when the job ends, on a host that the operator allows."
    )

    @model_validator(mode="after")
    def _settle(self) -> Self:
        implied = self._implied(has_preset="preset" in self.model_fields_set)
        for name in implied.keys() - self.model_fields_set:
            setattr(self, name, copy(implied[name]))
        if self.k_values and len(self.k_values) != len(K_VALUES[self.k_form]):
            raise ValueError(f"k_form {self.k_form} takes {len(K_VALUES[self.k_form])} k_values")
        if self.embeddings_file and self.method != "calibrated":
            raise ValueError("only the method calibrated takes embeddings_file")
        fields = type(self).model_fields
        for method, spec in METHODS.items():
            changed = [
                name for name in spec.own_options if name in fields and getattr(self, name) != fields[name].default
            ]
            if changed and method != self.method:
                raise ValueError(f"only the method {method} takes {', '.join(changed)}")
        return self

    def _implied(self, has_preset: bool) -> dict[str, Any]:
        """The defaults that follow from other options."""
        implied: dict[str, Any] = dict(PAPER) if self.recipe == "paper" else {}
        if has_preset:
            implied.pop("encoders", None)
        return implied | dict(METHODS[self.method].defaults)

    @property
    def encoder_names(self) -> list[str]:
        """The encoders to run."""
        spec = METHODS[self.method]
        return list(dict.fromkeys(self.encoders))[spec.of_named] or list(PRESETS[self.preset])[spec.of_preset]

    def prompts(self, name: str) -> list[str]:
        words = self.descriptions.get(name, name.replace("_", " "))
        return [template.replace("{}", words) for template in self.templates]


class JobTables(Options):
    """What a user knows of single images and classes. It grows with the dataset, so only the worker loads it."""

    verified: list[str] = Field([], description="Files or folders whose labels are known to be right.")
    groups: dict[str, list[str]] = Field(
        {}, description="For each group (a patient, a video), the files or folders that must not vouch for each other."
    )
    class_vectors: dict[str, list[float]] = Field({}, description="care: a word vector for each class, as text expert.")
    predictions: dict[str, dict[str, Annotated[float, Field(ge=0, le=1)]]] = Field(
        {}, description="For each file, another model's probability of each class: an expert, or care's text expert."
    )
    truth: dict[str, str] = Field({}, description="For each file, its true label. Used only to score the result.")

    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        if len({len(vector) for vector in self.class_vectors.values()}) > 1 or [] in self.class_vectors.values():
            raise ValueError("class_vectors must all have the same length, of 1 or more")
        return self


class JobOptions(JobTables, JobConfig):
    """Both together, as every interface takes them."""

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The fields of `JobConfig` and those of `JobTables`, as JSON values."""
        config, tables = (self.model_dump(mode="json", include=set(one.model_fields)) for one in (JobConfig, JobTables))
        return config, tables

    def summary(self) -> str:
        """The choices in a few words."""

        def brief(name: str, value: Any) -> str:
            if isinstance(value, list | dict):
                return f"{name} ({len(value):,})"
            return name if name in ("webhook", *SUPPLIED_FILES) else f"{name} {value}"  # A URL can hold a token.

        return ", ".join(brief(*choice) for choice in self.choices().items()) or "default options"

    def choices(self) -> dict[str, Any]:
        """The fewest options that resolve to these. What only follows from a recipe or a method is left out."""
        usual = JobOptions().model_dump()
        usual |= self._implied(has_preset=self.preset != usual["preset"])
        return {name: value for name, value in self.model_dump(include=set(usual)).items() if value != usual[name]}


class JobRequest(JobOptions):
    dataset_id: str = Field(pattern=r"^[0-9a-f]{32}$", description="The `id` that `POST /v1/datasets` returned.")
