"""CARE cleans the labels of long-tailed image datasets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from care_core.arrays.relabelling import relabel
    from care_core.client import Client
    from care_core.models.adapter import load_adapter
    from care_core.notebook.cleaning import clean

__all__ = ["Client", "clean", "load_adapter", "relabel"]
_HOMES = {
    "Client": "care_core.client",
    "clean": "care_core.notebook.cleaning",
    "load_adapter": "care_core.models.adapter",
    "relabel": "care_core.arrays.relabelling",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the package loads without torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'care_core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
