"""An export is one moment of the data, whatever is decided while it is made."""

import io

import numpy as np

from benchmarks.harness.samples import colour_files
from care_core.schemas.formats import EXPORTS
from care_core.service.review import view


def test_decisions_during_a_download_change_neither_it_nor_its_tag(site, monkeypatch):
    files = colour_files(10, 1)
    table = "file,label\n" + "".join(f"{file},{file.partition('/')[0]}\n" for file in files)
    job = site.clean(site.read(files | {"t.csv": table}))
    monkeypatch.setattr(view, "ROWS_PER_PAGE", 8)
    pages, read_page, begin = [], view.Results._page, view.Results.__init__

    def decide(verdict, positions, **more):
        return site.ok("POST", f"{job}/decisions", json={"verdict": verdict, "positions": positions} | more)["id"]

    def meddled(work):
        def run(*arguments):
            found = work(*arguments)
            pages.append(decide("label", [len(pages) * 7 % 30, 29], label=("red", "green", "blue")[len(pages) % 3]))
            return found

        return run

    decide("drop", [3, 28])
    for route in ["labels.csv", *(f"exports/{name}?changed_only=true" for name in EXPORTS["images"])]:
        quiet = site.get(f"{job}/{route}").raise_for_status()
        with monkeypatch.context() as patch:
            patch.setattr(view.Results, "__init__", meddled(begin))
            patch.setattr(view.Results, "_page", meddled(read_page))
            busy = site.get(f"{job}/{route}")
        assert (busy.content, busy.headers["etag"]) == (quiet.content, quiet.headers["etag"]), route
        assert site.get(f"{job}/{route}").headers["etag"] != quiet.headers["etag"]
        while pages:
            site.ok("DELETE", f"{job}/decisions/{pages.pop()}")

    whole, changed = (
        np.load(io.BytesIO(site.get(f"{job}/exports/probabilities?changed_only={only}").content))
        for only in ("false", "true")
    )
    assert (changed["probabilities"] == whole["probabilities"][np.isin(whole["files"], changed["files"])]).all()
