import csv
import io

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>&amp;\"'"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


class Watch:
    def __init__(self, *origins):
        self.origins, self.expected, self.faults = [*origins, "data:"], [], []

    def over(self, page):
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", self._dialog)
        page.on("request", self._request)
        return page

    def _dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(f"a script opened a dialog: {dialog.message}")
        dialog.accept()

    def _request(self, request):
        if not request.url.startswith(tuple(self.origins)):
            self.faults.append(f"an outside request: {request.url}")

    def expect_failed_request(self, cause):
        """Chromium itself logs each request that fails."""
        self.expected.append(cause)

    def check(self):
        def expected(fault):
            return fault.startswith("Failed to load resource") and any(cause in fault for cause in self.expected)

        assert all(map(expected, self.faults)), self.faults


def check_view(page):
    """No serious axe finding and no sideways scrolling, light and wide or dark and narrow. No markup has run."""
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    for scheme, size in (("dark", NARROW), ("light", WIDE)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        found = Axe().run(page)
        impacts = {fault["impact"] for fault in found.response["violations"]}
        assert not impacts & {"serious", "critical"}, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], f"wider than {size}"
    assert page.locator("[onerror]").count() == 0


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def drop(page, *paths):
    """As the desktop would: only then does a drop hold folders."""
    box, session = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=f"Download {name}", exact=True).click()
    return started.value


def rows(file):
    return {row["file"]: row for row in csv.DictReader(io.StringIO(file.path().read_text(encoding="utf-8")))}


def job_of(page):
    return page.url.split("/jobs/")[1][:32]


def open_grid(page, job, query="", items="Images"):
    page.goto(f"/#/jobs/{job}/review{query}")
    expect(page.get_by_role("listbox", name=items)).to_be_focused()


def stamps(page):
    return page.locator(".stamp .tag")


def start_job(page, encoder):
    page.get_by_text("Advanced options").click()
    page.get_by_label("Encoders").fill(encoder)
    click(page, "Start cleaning")
