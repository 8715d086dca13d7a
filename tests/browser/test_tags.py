"""A table of tags, from an ambiguous upload to the download, with a real worker."""

import csv
import io
import json

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import delete, update

from benchmarks.harness.processes import until
from benchmarks.harness.samples import COLOURS, encoded, write_files
from care_core.service.datasets import contents
from care_core.service.db.tables import Result, TagResult
from care_core.service.jobs.tasks import REFUSED
from tests.browser.support import MARKUP, check_view, click, download, job_of, open_grid, press, rows, stamps, start_job

RED = f"red {MARKUP}"
NEW = f'new ["{MARKUP}'
TAGS = dict(zip([RED, "green", "blue"], COLOURS.values(), strict=True))
WRONG = {2: {"green"}, 5: {"green"}, 9: {"green"}, 12: {"green"}, 3: {RED}, 10: {RED}}  # Four missing, two false.


def true_tags(number):
    return {tag for at, tag in enumerate(TAGS) if (number % 7 + 1) >> at & 1}


def tagged_files():
    """An image has a stripe for each of its true tags."""
    files, table = {}, io.StringIO()
    (writer := csv.writer(table)).writerow(["file", "label"])
    for number in range(42):
        stripes = [colour if tag in true_tags(number) else (128,) * 3 for tag, colour in TAGS.items()]
        pixels = np.random.default_rng(number).normal(np.repeat(stripes, 11, 0)[:, None], 12, (33, 33, 3))
        files[f"{number}.png"] = encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), "PNG")
        writer.writerow([f"{number}.png", ",".join(sorted(true_tags(number) ^ WRONG.get(number, set())))])
    return files | {"labels.csv": table.getvalue().encode()}


def find_the_truth(store, api, job):
    """Stores the results of a method that is always right. The real one changes nothing on so few images."""
    dataset = api.get(f"jobs/{job}").json()["dataset_id"]
    items = api.get(f"jobs/{job}/review").json()["items"]
    with store.db.write() as session:
        ids = contents.class_ids(session, dataset, ())
        session.execute(delete(TagResult).where(TagResult.job_id == job))
        for item in items:
            own = {"job_id": job, "position": item["position"]}
            true, given = true_tags(int(item["file"].removesuffix(".png"))), set(json.loads(item["given_label"]))
            stored = contents.tag_ids(ids[tag] for tag in true)
            session.execute(update(Result).filter_by(**own).values(label_tags=stored, suggested_tags=stored))
            session.add_all(
                TagResult(**own, class_id=ids[tag], given=tag in given, suggested=tag in true) for tag in true | given
            )


def ticked(card):
    return card.locator(".toggle.on > .name")


def test_from_a_table_of_tags_to_corrected_tags(page, visit, service, api, watch, tmp_path, tiny_clip):
    page.goto("/")
    page.locator("[webkitdirectory]").set_input_files(write_files(tmp_path / "stripes", tagged_files()))
    expect(page.get_by_role("alert")).to_contain_text("tag_separator")
    page.get_by_label("Tag separator").fill(",")
    click(page, "Read again")
    expect(page.get_by_label("Summary")).to_contain_text("Tags per image1.7")
    offered = {label.lower().replace(" ", "_") for label in page.locator("form label").all_text_contents()}
    assert "seed" in offered
    assert not offered & {*REFUSED["tags"], "rule"}
    start_job(page, tiny_clip)
    added = page.locator("section", has=page.get_by_role("heading", name="Added tags"))
    expect(added).to_be_visible(timeout=120_000)
    job = job_of(page)
    find_the_truth(service.store, api, job)
    page.reload()
    expect(added).to_contain_text("green4 images")
    expect(page.get_by_role("table", name="false tags")).to_contain_text(f"{RED}2")
    check_view(page)

    added.get_by_role("link", name="green").click()
    open_grid(other := visit(), job, "?added=green")
    items = api.get(f"jobs/{job}/review?added=green").json()["items"]
    given = [set(json.loads(item["given_label"])) for item in items]
    cleaned = [tags | {"green"} for tags in given]

    def holds(*expected):
        def stored():
            page.wait_for_timeout(20)
            return [set(json.loads(one["label"])) for one in api.get(f"jobs/{job}/review?added=green").json()["items"]]

        until(lambda: stored() == list(expected), 20)

    first = page.locator(".card").first
    expect(first.locator(".toggle.on").first).to_have_text("1greenadded")
    press(page, *"12311")  # Each of the three tags is toggled, and one of them three times.
    flipped = {RED, "green", "blue"} - cleaned[0]
    holds(flipped, *cleaned[1:])
    expect(first.locator(".toggle").first).to_have_text("1greenadd?")
    expect(stamps(other)).to_have_text([f"Now {flipped.copy().pop()}"])
    expect(ticked(other.locator(".card").first)).to_have_text(list(flipped))
    first.get_by_text("green").click()
    holds(flipped | {"green"}, *cleaned[1:])
    toggles = page.get_by_role("group", name="Tags")
    toggles.get_by_role("button", name="green", pressed=True).focus()
    press(page, "Space")
    expect(toggles.get_by_role("button", name="green", pressed=False)).to_be_focused()
    holds(flipped, *cleaned[1:])
    check_view(page)

    # After a reload the page has never seen the method's own tags, to which the last undo returns.
    other.get_by_role("link", name="Downloads").click()  # Or it would keep the undecided images to itself.
    expect(other.get_by_text("Other formats")).to_be_visible()
    page.reload()
    expect(stamps(page)).to_have_count(1)
    press(page, *"uuuuuuu1")
    expect(stamps(page)).to_have_text([f"Now {' · '.join(given[0])}"])
    holds(given[0], *cleaned[1:])
    press(page, "u", "Control+a", "c")
    page.get_by_role("combobox", name="Tag").fill(NEW)
    press(page, "ArrowDown", "Enter")
    holds(*(tags | {NEW} for tags in cleaned))
    open_grid(other, job, "?added=green")
    expect(ticked(other.locator(".card")).filter(has_text=NEW)).to_have_count(4)
    press(page, "x", *"gr", "Enter")
    holds(*(tags | {NEW} for tags in given))
    press(page, "u")
    expect(page.get_by_text("Undone: 4 images")).to_be_visible()
    holds(*(tags | {NEW} for tags in cleaned))
    click(page, "History")
    expect(page.get_by_role("dialog")).to_contain_text(f"As green · {NEW} · {RED}")
    press(page, "Escape", "Escape", "r", "a", "d")
    expect(stamps(page)).to_contain_text(["Rejected", "Accepted", "Dropped", "Now"])
    expect(ticked(first)).to_have_text(list(given[0]))

    page.get_by_role("link", name="Spot check").click()
    click(page, "Draw a sample")
    expect(page.get_by_text("Are these tags right")).to_be_visible()
    judged = api.get(f"jobs/{job}/review?spot_check=true").json()["items"][1]
    press(page, "y", "n", "1")
    check_view(page)
    press(page, "Enter")
    expect(page.get_by_text("You found 1 wrong in 2.")).to_be_visible()

    page.get_by_role("link", name="Downloads").click()
    labels = rows(download(page, "labels.csv"))
    assert set(json.loads(labels[judged["file"]]["label"])) == set(json.loads(judged["label"])) ^ {"blue"}
    expect(page.get_by_text("Class folders")).to_have_count(0)
    download(page, "report.html").save_as(report := tmp_path / "report.html")

    watch.origins += [report.as_uri()]
    page.goto(report.as_uri())
    page.get_by_role("button", name=RED).last.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"removed{RED}")
