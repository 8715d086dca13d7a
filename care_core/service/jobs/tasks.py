"""What a job's options and classes are, for each task."""

from care_core.errors import InputError
from care_core.schemas.config import JobOptions
from care_core.schemas.resources import Task
from care_core.service.jobs.class_map import ClassMap
from care_core.service.jobs.tag_map import TagMap

CLASS_MAPS: dict[Task, type[ClassMap]] = {"images": ClassMap, "boxes": ClassMap, "tags": TagMap}

_ONE_CLASS = "the methods care and ibc give each image one class"
_FITTED = "its adapter is a linear model that is fitted to the end, on frozen features"
# The options that must stay at their defaults, each with the reason.
REFUSED: dict[Task, dict[str, str]] = {
    "tags": {
        **dict.fromkeys(("recipe", "method", "class_vectors"), _ONE_CLASS),
        **dict.fromkeys(("tuning", "epochs", "batch_size", "learning_rate", "folds"), _FITTED),
        "truth": "it holds one class for each image",
    }
}


def check_options(options: JobOptions, task: Task) -> None:
    for name, reason in REFUSED.get(task, {}).items():
        if getattr(options, name) != JobOptions.model_fields[name].default:
            raise InputError(f"{name} does not apply to a dataset of {task}: {reason}. Leave it out.")
