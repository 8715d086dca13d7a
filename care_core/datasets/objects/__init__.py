"""Datasets that are Python objects. A module for each kind, which imports no library that the object has not."""

from typing import Any

from care_core.datasets.objects.base import InMemory
from care_core.datasets.objects.frames import Frame
from care_core.datasets.objects.hugging_face import HuggingFace, HuggingFaceSplits
from care_core.datasets.objects.samples import Samples
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions


def in_memory(data: Any, options: ReadOptions) -> InMemory:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    if ("pandas", "DataFrame") in kinds:
        return Frame(data, options)
    if ("datasets", "Dataset") in kinds:
        return HuggingFace(data, options)
    if ("datasets", "DatasetDict") in kinds:
        return HuggingFaceSplits(data, options)
    if ("torch", "Dataset") in kinds and hasattr(data, "__len__"):
        return Samples(data, options)
    raise InputError(
        f"A dataset cannot be of the type {type(data).__name__}. Give a path, a pandas DataFrame, a Hugging Face "
        "Dataset, or a torch dataset of images and labels that has a length."
    )
