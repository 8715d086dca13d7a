"""Boxes with no width or no height."""

from care_core.audit.base import Check, Evidence, Marks
from care_core.audit.boxes.geometry import corners, is_empty


def run(evidence: Evidence) -> Marks:
    found = is_empty(corners(evidence.problem)[0])
    return Marks(found, found.float(), review=found, unfit=found)


CHECK = Check("Empty boxes", "These have no width or no height, as a stray click leaves. Drop them.", run)
