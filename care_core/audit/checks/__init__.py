"""The audit's checks. A new one is a file with a `CHECK`, and its name in `KINDS`."""

from importlib import import_module

from care_core.audit.base import Check

KINDS = (
    "exact_duplicate",
    "near_duplicate",
    "conflicting_duplicate",
    "leak",
    "no_class",
    "overlapping_classes",
    "blank",
    "tiny",
    "blurred",
)
CHECKS: dict[str, Check] = {kind: import_module(f"{__name__}.{kind}").CHECK for kind in KINDS}
