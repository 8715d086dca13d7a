"""Hugging Face's imagefolder, with each image's tags as a list under `labels`."""

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.formats import imagefolder
from care_core.datasets.tag_sets import listed


def write(export: Export) -> File:
    import pyarrow as pa

    return imagefolder.write(export, ("labels", pa.list_(pa.string())), listed)
