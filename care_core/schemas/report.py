"""The shape of `report.json`."""

from typing import Any

from pydantic import BaseModel, Field

from care_core.schemas.resources import RESULT_FILES, Action, SkippedFile, Task, UnmatchedRow

CONFUSED_PAIRS = 200  # The most that are listed.


class ClassReport(BaseModel):
    name: str
    count_before: int
    count_after: int
    estimated_noise_rate: float = Field(description="The share of the training images given this label that is wrong.")


class TagReport(BaseModel):
    """Of the training images."""

    name: str
    added: int
    removed: int
    missing_rate: float = Field(description="Of the images that truly have the tag, the share that lacked it.")
    false_rate: float = Field(description="Of the images that were given the tag, the share that does not have it.")


class ConfusedPair(BaseModel):
    given: str
    suggested: str
    count: int


class Confusion(ConfusedPair):
    """`given` is the annotator's own label."""

    habit: bool = Field(description="They make this mistake far more often than their skill explains.")


class Annotator(BaseModel):
    name: str
    labels: int
    accuracy: float = Field(description="The share of their labels that is right, drawn toward the team's if few.")
    range: tuple[float, float] = Field(description="Its 95% interval.")
    guesses: bool = Field(description="Most of their labels have nothing to do with the image.")
    confusions: list[Confusion]


class Scores(BaseModel):
    accuracy: float
    macro_f1: float


class Evaluation(BaseModel):
    """Scores are keyed by `all`, `head`, `medium` and `tail`."""

    remaining_noise: list[float] = Field(
        description="The share of wrong labels: as given, then after each epoch or round."
    )
    labels: dict[str, Scores] = Field(description="Of the training labels returned.")
    model: dict[str, Scores] = Field(description="Of the trained model, on the validation and test images.")


class AuditSummary(BaseModel):
    kind: str
    title: str
    count: int = Field(description="Images found, or for `overlapping_classes`, pairs of classes.")
    advice: str
    classes: list[list[str]] = Field([], description="For `overlapping_classes`, the pairs, the worst first.")


class ModelScores(BaseModel):
    """Scores are keyed by `all`, `head`, `medium` and `tail`."""

    training_images: int
    test: dict[str, Scores] = Field(description="Against the test labels as they were given.")
    verified: dict[str, Scores] = Field(description="Against the verified test labels. Empty if there are none.")


class Benefit(BaseModel):
    """The same model, trained on the given labels and on the corrected ones."""

    given: ModelScores
    corrected: ModelScores
    test_images: int
    verified_images: int


class Comparison(BaseModel):
    """With the last job of the previous version that had one."""

    job_id: str
    version: int
    estimated_noise_rate: float = Field(description="That job's.")
    added: int
    removed: int
    relabelled: int = Field(description="Images that came with another label than before.")
    newly_doubtful: int = Field(description="Other images, whose label that job left alone and this one doubts.")


class Report(BaseModel):
    format_version: int = 1
    estimated_noise_rate: float = Field(description="The share of the given training labels that is wrong, 0 to 1.")
    estimated_remaining_noise_rate: float = Field(description="The same for the labels returned.")
    estimated_noise_range: tuple[float, float] | None = Field(
        None, description="The least and the most that `estimated_noise_rate` can be. Older reports have none."
    )
    estimated_remaining_noise_range: tuple[float, float] | None = Field(
        None, description="The same for `estimated_remaining_noise_rate`."
    )
    trust: str | None = Field(None, description="How far to trust the result, in a sentence or two.")
    spot_check_advised: bool = Field(False, description="The range is wide, and a spot check would narrow it.")
    answers: int = Field(0, description="Answers from spot checks that the noise was fitted to.")
    task: Task = Field("images", description="With boxes, every count of images is one of boxes.")
    images: int
    changed: int = Field(description="Given labels that were replaced.")
    newly_labelled: int = Field(description="Unlabelled images that got a label.")
    dropped: int = Field(0, description="Images that a person dropped.")
    decided: int = Field(0, description="Images with a person's decision. The counts follow those.")
    undone_since: int = Field(0, description="Decisions that the job learnt from, and that have been undone since.")
    actions: dict[Action, int]
    sure_confidence: float = Field(description="Rows with less confidence than this are marked for review.")
    classes: list[ClassReport]
    tags: list[TagReport] = Field([], description="In a dataset of tags, one for each of `classes`.")
    confused_pairs: list[ConfusedPair]
    confused_pair_count: int = Field(0, description="All the pairs, of which the commonest are listed.")
    annotators: list[Annotator] = Field([], description="Where it is known who gave the labels. The best come first.")
    comparison: Comparison | None = None
    expert_weights: dict[str, float]
    advice: list[str]
    evaluation: Evaluation | None = Field(None, description="Present where the job was given `truth`.")
    audit: list[AuditSummary] = Field([], description="Every check that ran.")
    audit_only: bool = Field(False, description="The dataset has no labels, so nothing was cleaned or trained.")
    benefit: Benefit | None = Field(None, description="Present where there are labelled test images.")
    embedded: int = Field(0, description="Images that were not in the feature cache.")
    skipped: list[SkippedFile] = []
    unmatched: list[UnmatchedRow] = []
    notes: list[str] = Field([], description="What reading the dataset did, such as merging spellings.")
    options: dict[str, Any] = Field({}, description="The job's options, less the large tables.")
    device: str | None = None
    seconds: dict[str, float] = Field({}, description="Time spent in each stage.")

    @property
    def files(self) -> tuple[str, ...]:
        """Those of `RESULT_FILES` that the job has."""
        return RESULT_FILES[:-1] if self.audit_only else RESULT_FILES

    @property
    def noise_in_words(self) -> tuple[str, str]:
        """The share of wrong labels as given and as returned."""
        return (
            _in_words(self.estimated_noise_rate, self.estimated_noise_range),
            _in_words(self.estimated_remaining_noise_rate, self.estimated_remaining_noise_range),
        )


def _in_words(rate: float, bounds: tuple[float, float] | None) -> str:
    return f"{bounds[0]:.1%} to {bounds[1]:.1%} (about {rate:.1%})" if bounds else f"about {rate:.1%}"
