"""Three weekly versions of a dataset, with a real worker."""

from playwright.sync_api import expect

from benchmarks.harness.samples import COLOURS, colour_files, picture, write_files
from tests.browser.support import check_view, click, download, press, rows, stamps, start_job


def clean(page, encoder):
    start_job(page, encoder)
    expect(page.get_by_role("heading", name="Confused pairs")).to_be_visible(timeout=120_000)


def new_version(page):
    page.get_by_role("navigation", name="Breadcrumb").get_by_role("link").last.click()
    click(page, "New version")


def test_three_weekly_versions(page, tmp_path, tiny_clip):
    files = colour_files()
    page.goto("/")
    page.locator("[webkitdirectory]").set_input_files(write_files(tmp_path / "1/colours", files))
    page.get_by_label("Rename to: green").fill("blue")
    expect(page.get_by_text("blue will have 60 images, from blue, green.")).to_be_visible()
    page.get_by_label("Rename to: green").fill("lime")
    page.get_by_label("Description: green").fill("a green square")
    clean(page, tiny_clip)
    page.goto(f"{page.url}/review?given=lime")
    decided = page.get_by_label("The current image").get_by_role("heading").first.inner_text()
    press(page, "d")
    expect(stamps(page)).to_have_text(["Dropped"])

    moved = decided.replace("green/", "red/")
    files |= {moved: files.pop(decided), "blue/new.png": picture(COLOURS["red"], 99)}
    new_version(page)
    check_view(page)
    page.get_by_label("This is the whole dataset").check()
    page.locator("[webkitdirectory]").set_input_files(write_files(tmp_path / "2/colours", files))
    expect(page.get_by_text("1 added, 1 moved, 1 with a new label")).to_be_visible()
    expect(page.get_by_label("Rename to: green")).to_have_value("lime")
    expect(page.get_by_label("Description: green")).to_have_value("a green square")
    clean(page, tiny_clip)
    expect(page.get_by_role("heading", name="Since version 1")).to_be_visible()
    check_view(page)
    page.get_by_role("link", name="New", exact=True).click()
    expect(page.locator(".card")).to_have_count(2)
    expect(stamps(page)).to_have_text(["Dropped"])

    new_version(page)
    page.get_by_text("Only change labels, or remove images").click()
    (table := tmp_path / "labels.csv").write_text("file,label\nnew.png,red\n")
    page.get_by_label("Table of new labels").set_input_files(table)
    page.get_by_label("Files or folders to remove").fill("red/red-019.png")
    click(page, "Make the version")
    expect(page.get_by_text("1 removed, 1 with a new label")).to_be_visible()
    expect(page.get_by_role("table", name="skipped files")).to_have_count(0)
    check_view(page)
    clean(page, tiny_clip)
    page.get_by_role("link", name="Downloads").click()
    labels = rows(download(page, "labels.csv"))
    assert (len(labels), labels[moved]["decision"], labels["blue/new.png"]["given_label"]) == (90, "drop", "red")
    assert "lime" in {row["label"] for row in labels.values()}

    page.get_by_role("navigation", name="Breadcrumb").get_by_role("link").last.click()
    page.get_by_role("link", name="Version 1").click()
    expect(page.get_by_role("link", name="Open version 3")).to_be_visible()
    expect(page.get_by_role("button", name="New version")).to_have_count(0)
