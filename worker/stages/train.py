"""Trains the adapter on the corrected labels, unless the method has left a model."""

from dataclasses import replace

from care_core.models.training.supervised import train
from worker.stages.state import JobState


def run(state: JobState) -> None:
    data = state.audited.training_set
    data = data._replace(views=data.views[: len(state.encoders)])  # New images come without supplied embeddings.
    setup = replace(state.setup, advance=state.reporter.counting(state.config.epochs * len(data.rows)))
    state.model = state.cleaned.model or train(data, setup, "adapter")
