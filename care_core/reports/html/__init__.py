"""The report as one self-contained HTML file. The web page draws its own report with the same `assets`."""

from care_core.reports.html.document import ASSETS, render

__all__ = ["ASSETS", "render"]
