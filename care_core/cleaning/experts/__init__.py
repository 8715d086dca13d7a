"""The experts of the `calibrated` method. A new one is a file with a `build` function, and its name in `KINDS`."""

from importlib import import_module

from care_core.cleaning.experts.base import Expert
from care_core.cleaning.problem import Problem

KINDS = ("text", "linear", "neighbours", "supplied", "residuals", "prior")


def build_experts(problem: Problem) -> list[Expert]:
    return [expert for kind in KINDS for expert in import_module(f"{__name__}.{kind}").build(problem)]
