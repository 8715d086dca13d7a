"""Looks for the dataset's other faults, and settles each image's label and action."""

from care_core.audit.running import audit
from care_core.audit.unlabelled import audit_alone
from worker.stages.state import JobState


def run(state: JobState) -> None:
    state.audited = audit(state.cleaned, state.config)


def run_alone(state: JobState) -> None:
    state.audited_alone = audit_alone(state.problem())
    state.report = state.audited_alone.report
    state.describe_run()
