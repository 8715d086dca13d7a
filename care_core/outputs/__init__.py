"""Writing result files into users' folders, where only a file that CARE wrote may be replaced."""

from care_core.outputs.writing import Output

__all__ = ["Output"]
