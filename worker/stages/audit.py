"""Looks for the dataset's other faults, and settles each image's label and action."""

from care_core.audit.running import audit
from worker.stages.state import JobState


def run(state: JobState) -> None:
    state.audited = audit(state.cleaned, state.config)
