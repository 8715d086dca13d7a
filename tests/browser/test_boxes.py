"""A YOLO folder, from the drop to the download, with a real worker."""

import csv
import io
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.harness.samples import COLOURS, encoded, write_files
from tests.browser.support import MARKUP, check_view, click, download, drop, job_of, open_grid, press, stamps, start_job

RED = f"red {MARKUP}"
ODD = f"odd {MARKUP}"
FAULTS = ["0 0.2 0.5 0.2 0.3", "1 0.5 0.2 0 0", "2 40 0.5 0.2 0.3"]  # Doubled, empty, and far outside.


def yolo_files():
    """Each image has a square of each colour. In three, the red one is called green, and one has no boxes."""
    files = {"classes.txt": f"{RED}\ngreen\nblue\n".encode()}
    for number, name in enumerate([ODD, "bare", *map(str, range(24))]):
        pixels = np.full((80, 120, 3), 128.0)
        for at, colour in enumerate(COLOURS.values()):
            pixels[28:52, 12 + 36 * at : 36 + 36 * at] = colour
        noisy = np.random.default_rng(number).normal(pixels, 12).clip(0, 255).astype(np.uint8)
        lines = [f"{at or int(2 <= number < 5)} {0.2 + 0.3 * at:.1f} 0.5 0.2 0.3" for at in range(3)]
        files[f"images/{name}.png"] = encoded(Image.fromarray(noisy), "PNG")
        files[f"labels/{name}.txt"] = "\n".join({ODD: lines + FAULTS, "bare": []}.get(name, lines)).encode()
    return files


def drawn(page):
    """The outline's left, top, width and height, in pixels of the image as it is on the screen."""
    return page.locator(".boxed svg").evaluate("""view => {
      const [box, image, all] = [view.querySelector("path"), view.querySelector("image"), view]
        .map((one) => one.getBoundingClientRect());
      if (box.left < all.left || box.right > all.right) return null;
      return [box.left - image.left, box.top - image.top, box.width, box.height].map((at) => (at * 120) / image.width);
    }""")


def test_from_a_yolo_folder_to_corrected_boxes(page, visit, api, watch, tmp_path, tiny_clip):
    page.goto("/")
    drop(page, write_files(tmp_path / "squares", yolo_files()))
    expect(page.get_by_label("Summary")).to_contain_text("Boxes78")
    start_job(page, tiny_clip)
    pair = page.get_by_role("listitem").filter(has=page.get_by_role("link", name=f"green → {RED}"))
    expect(pair).to_contain_text("3 boxes", timeout=120_000)
    job = job_of(page)
    check_view(page)

    page.get_by_role("link", name="Boxes outside their image").click()
    inspector = page.get_by_label("The current box")
    expect(inspector).to_contain_text("outside an image of 120")
    assert drawn(page)[0] > 120
    open_grid(page, job, "?finding=empty_box", "Boxes")
    expect(inspector.locator("circle.outline")).to_be_visible()

    query = f"?{urlencode({'given': 'green', 'suggested': RED})}"
    items = api.get(f"jobs/{job}/review{query}").json()["items"]
    for tab in (other := visit(), page):
        open_grid(tab, job, query, "Boxes")
    assert page.locator(".card img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") < 32
    with page.expect_response("**/images/*size=1024&whole=true") as whole:
        press(page, "Enter")
    assert Image.open(io.BytesIO(whole.value.body())).size == (120, 80)
    expect(inspector.locator("h2")).to_have_text(f"{items[0]['file']}#{items[0]['box']['id']}")
    assert drawn(page) == pytest.approx([12, 28, 24, 24], abs=0.5)
    check_view(page)
    press(page, "r", "c", "b", "l", "Enter", "d", "Escape")
    expect(stamps(other)).to_have_text(["Rejected", "Now blue", "Dropped"])
    page.reload()
    expect(stamps(page)).to_have_count(3)
    press(page, "u")
    expect(page.get_by_text("Undone: 1 box")).to_be_visible()
    expect(stamps(other)).to_have_count(2)

    page.get_by_role("link", name="Spot check").click()
    click(page, "Draw a sample")
    expect(page.get_by_role("img", name="The box to judge")).to_be_visible()
    press(page, "y")
    expect(page.get_by_text("You found 0 wrong in 1.")).to_be_visible()

    page.get_by_role("link", name="Downloads").click()
    table = csv.DictReader(io.StringIO(download(page, "labels.csv").path().read_text(encoding="utf-8")))
    labels = {(row["file"], row["box_id"]): row["label"] for row in table}
    assert [labels[item["file"], item["box"]["id"]] for item in items] == ["green", "blue", RED]
    expect(page.get_by_role("link", name="Download YOLO")).to_be_visible()
    expect(page.get_by_text("Class folders")).to_have_count(0)
    download(page, "report.html").save_as(report := tmp_path / "report.html")

    watch.origins += [report.as_uri()]
    page.goto(report.as_uri())
    expect(page.get_by_label("Summary")).to_contain_text("Boxes78")
    page.get_by_role("button", name="Doubled boxes").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{ODD}.png#")
