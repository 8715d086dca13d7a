"""Times the review grid on a synthetic job: its API call under each filter, and the page in Chromium."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import httpx2
from playwright.sync_api import sync_playwright

from benchmarks.harness.printing import print_table
from benchmarks.harness.processes import Service
from benchmarks.performance.synthetic_job import fill
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

PAGE, REPEATS = 60, 20

# From the key's own time stamp until the frame that shows its effect has been drawn.
TIME_KEYS = """() => {
  window.delays = [];
  addEventListener("keydown", ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))));
}"""


def queries(images: int, classes: int) -> dict[str, dict[str, object]]:
    return {
        "No filter": {},
        "No filter, last page": {"after": images - PAGE},
        "Commonest class": {"label": "class 0000"},
        "Rarest class": {"label": f"class {classes - 1:04}"},
        "Pair": {"given": "class 0000", "suggested": "class 0001"},
        "Rare pair": {"given": f"class {classes - 2:04}", "suggested": f"class {classes - 1:04}"},
        "Action": {"action": "review"},
        "Action that no image has": {"action": "drop"},
        "Finding": {"finding": "duplicate"},
        "Split": {"split": "train"},
        "Undecided": {"decided": False},
        "Undecided, far page": {"decided": False, "after": images // 2},
        "New": {"novelty": "new"},
        "Decided": {"decided": True},
        "Class, action, split and undecided": {
            "label": "class 0001",
            "action": "keep",
            "split": "train",
            "decided": False,
        },
        "Spot check": {"spot_check": True},
    }


def time_calls(api: httpx2.Client, images: int, classes: int) -> Iterator[list[object]]:
    """As the page asks, while a colleague holds the first images."""

    def timed(title: str, method: str, path: str, **request: object) -> list[object]:
        api.post("claims/colleague", params={"limit": PAGE, "decided": False}).raise_for_status()
        answers = [api.request(method, path, **request).raise_for_status() for _ in range(REPEATS)]
        spent = [1000 * answer.elapsed.total_seconds() for answer in answers]
        return [title, answers[0].json().get("total", ""), round(median(spent)), round(max(spent))]

    for title, query in queries(images, classes).items():
        yield timed(title, "POST", "claims/own", params=query | {"limit": PAGE})
    yield timed("Others' decisions, and the progress", "PUT", "claims/own", json={"positions": list(range(PAGE))})


def time_page(url: str) -> Iterator[list[object]]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for title, tab, sign in (("Open the report", "", ".plot"), ("Open the grid", "/review", ".card")):
            spent = []
            for _ in range(5):
                page.goto("about:blank")
                started = time.perf_counter()
                page.goto(url + tab)
                page.locator(sign).first.wait_for()
                spent.append(1000 * (time.perf_counter() - started))
            yield [title, round(median(spent)), round(max(spent))]
        page.wait_for_load_state("networkidle")
        for title, key in (("Move", "ArrowRight"), ("Accept", "a"), ("Undo", "u")):
            page.evaluate(TIME_KEYS if title == "Move" else "delays = []")
            for _ in range(REPEATS):
                page.keyboard.press(key)
                page.wait_for_timeout(200)
            delays = page.evaluate("delays")
            yield [f"Key: {title}", round(median(delays)), round(max(delays))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Settings(data_dir=Path(folder, "data")))
        store.prepare()
        job = fill(store, args.images, args.classes)
        service = Service(Path(folder))
        try:
            api = httpx2.Client(base_url=f"{service.url}/v1/jobs/{job}/", timeout=60)
            api.post("decisions", json={"verdict": "accept", "selection": {"action": "relabel"}}).raise_for_status()
            api.post("spot-check").raise_for_status()
            calls = list(time_calls(api, args.images, args.classes))
            print_table(["Filter", "Matches", "Median ms", "Slowest ms"], calls)
            print_table(["In Chromium", "Median ms", "Slowest ms"], list(time_page(f"{service.url}/#/jobs/{job}")))
        finally:
            service.stop()


if __name__ == "__main__":
    main()
