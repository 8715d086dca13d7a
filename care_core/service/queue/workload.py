"""Roughly how much work a job is, from its options alone: enough to choose its lane without loading a model."""

import re
from typing import NamedTuple

from care_core.schemas.config import JobConfig
from care_core.schemas.encoders import EncoderSpec
from care_core.service.queue.estimate import EMBEDDING_SECONDS, OTHER_SECONDS, START_SECONDS

# Millions of parameters in an image tower, by the word or letter for its size in the model's name.
_PARAMETERS = {
    **dict.fromkeys(("tiny", "small", "s"), 22),
    **dict.fromkeys(("base", "b"), 86),
    **dict.fromkeys(("large", "l", "so400m", "xlarge"), 350),
    **dict.fromkeys(("huge", "h", "xxlarge"), 700),
    **dict.fromkeys(("giant", "g", "gopt"), 1100),
    **dict.fromkeys(("gigantic", "bigg", "enormous", "e", "7b"), 2500),
}
_PROMPT_SECONDS = 0.005
_UPDATE_SECONDS = 0.001


class _Encoders(NamedTuple):
    """Costs, with the default encoders' as 1."""

    loading: float
    embedding: float


def _size(name: str) -> tuple[float, float]:
    """An encoder's parameters and tokens. An unknown name counts as large, and an operator's folder as ViT-B/16."""
    spec = EncoderSpec.parse(name)
    model = (spec.name or "base").lower().partition("/")[0].partition(".")[0]
    parameters = max((_PARAMETERS.get(word, 0) for word in re.split(r"[-_]", model)), default=0) or _PARAMETERS["large"]
    patch = re.search(r"(?:patch|-)([1-9]\d?)(?!\d)", model)
    native = re.search(r"[-_](\d{3,4})(?![a-z\d])", model)
    side = spec.size or (int(native[1]) if native else 518 if "dinov2" in model else 224)
    return parameters, (side / (int(patch[1]) if patch else 16)) ** 2


def _encoders(config: JobConfig) -> _Encoders:
    def totals(names: list[str]) -> tuple[float, float]:
        sizes = list(map(_size, names))
        return sum(parameters for parameters, _ in sizes), sum(parameters * tokens for parameters, tokens in sizes)

    own, usual = totals(config.encoder_names), totals(JobConfig().encoder_names)
    return _Encoders(own[0] / usual[0], own[1] / usual[1])


def predicting(config: JobConfig, images: int) -> float:
    """Seconds on two cores to load a job's encoders and embed some images."""
    encoders = _encoders(config)
    return START_SECONDS * encoders.loading + images * EMBEDDING_SECONDS * encoders.embedding


def cleaning(config: JobConfig, images: int, classes: int) -> float:
    """The same for a whole job that trains a head, with nothing cached."""
    prompts = classes * len(config.templates) * _PROMPT_SECONDS * _encoders(config).loading
    training = images * OTHER_SECONDS * config.epochs / JobConfig().epochs
    updates = images * config.epochs / config.batch_size * _UPDATE_SECONDS if config.batch_size else 0
    return predicting(config, images) + prompts + training + updates
