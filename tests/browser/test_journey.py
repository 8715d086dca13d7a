"""From upload through review to download, with a real worker."""

import json

from playwright.sync_api import expect

from benchmarks.harness.samples import colour_files, picture, voted_files, write_files, zipped
from tests.browser.support import MARKUP, check_view, click, download, job_of, press, rows, start_job

RED = f"red {MARKUP}"


def test_from_a_folder_to_reviewed_labels(page, api, watch, tmp_path, tiny_clip):
    files = {name.replace("red/", f"{RED}/"): data for name, data in colour_files().items()}
    files |= {f"blue/{MARKUP}.png": picture((30, 60, 220), 99), f"blue/broken {MARKUP}.png": b"not an image"}
    folder = write_files(tmp_path / f"colours {MARKUP}", files | {".git/red/secret.png": picture()})

    page.goto("/")
    click(page, "Set your name")
    page.get_by_label("Name", exact=True).fill(f"Tester {MARKUP}")
    press(page, "Enter")
    page.locator("[webkitdirectory]").set_input_files(folder)
    expect(page.get_by_role("table", name="skipped files")).to_contain_text(f"blue/broken {MARKUP}.png")
    expect(page.locator("h1")).to_have_text(folder.name)
    expect(page.get_by_label("Summary")).to_contain_text("Images91")
    page.get_by_label(f"Description: {RED}").fill("a red square")
    page.get_by_label("Rename to: green").fill("lime")
    start_job(page, tiny_clip)

    expect(page.get_by_role("button", name="Cancel job")).to_be_visible()
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    expect(page.get_by_role("heading", name="Confused pairs")).to_be_visible(timeout=120_000)
    first = job_of(page)
    options = api.get(f"jobs/{first}/report.json").json()["options"]
    assert (options["descriptions"], options["class_map"]) == ({RED: "a red square"}, {"green": "lime"})
    check_view(page)

    page.get_by_role("link", name=f"lime → {RED}").click()
    expect(page.get_by_role("option").filter(has_text="Suggested")).to_have_count(3)
    expect(page.get_by_label("The current image")).to_contain_text(f"Suggested{RED}")
    expect(page.locator(".neighbours img").first).to_have_js_property("naturalWidth", 32)
    pair = api.get(f"jobs/{first}/review", params={"given": "lime", "suggested": RED}).json()["items"]
    press(page, "r", "d", "c", "b", "l", "Enter")
    expect(page.locator(".stamp")).to_have_text(["Rejected", "Dropped", "Now blue"])
    check_view(page)

    page.get_by_role("link", name="Downloads").click()
    labels = rows(download(page, "labels.csv"))
    decided = [(labels[item["file"]]["label"], labels[item["file"]]["action"]) for item in pair]
    assert decided == [("lime", "keep"), ("lime", "drop"), ("blue", "relabel")]
    assert f"blue/{MARKUP}.png" in labels
    assert {step["by"] for step in api.get(f"jobs/{first}/decisions").json()["items"]} == {f"Tester {MARKUP}"}
    for url in page.locator("a[download]").evaluate_all("links => links.map(link => link.href)"):
        assert api.get(url).status_code == 200, url
    download(page, "report.html").save_as(report := tmp_path / "report.html")

    click(page, "Clean again")
    expect(page.get_by_role("dialog")).to_contain_text("locks in the 3 decisions")
    click(page, "Start cleaning")
    expect(page.locator("h1")).to_have_text("Job 2")
    page.get_by_role("link", name="Downloads").click(timeout=120_000)
    assert json.loads(download(page, "report.json").path().read_text())["embedded"] == 0
    assert rows(download(page, "labels.csv"))[pair[2]["file"]]["label"] == "blue"

    watch.origins = [report.as_uri(), "data:"]
    page.goto(report.as_uri())
    expect(page.locator("h1")).to_have_text(folder.name)
    page.get_by_role("button", name=f"lime → {RED}").click()
    expect(page.get_by_role("dialog").locator("img").first).to_have_js_property("naturalWidth", 32)
    expect(page.get_by_role("dialog")).to_contain_text(pair[0]["file"])


def test_a_job_that_fails_says_why_and_one_that_runs_is_cancelled(page, api, watch, tiny_clip):
    dataset = api.post("datasets", files={"file": ("colours.zip", zipped(colour_files(3)))}).json()["id"]
    page.goto(f"/#/datasets/{dataset}")
    page.get_by_text("Advanced options").click()
    page.get_by_label("Groups").fill("{")
    click(page, "Start cleaning")
    expect(page.get_by_role("alert")).to_contain_text("Groups is not valid JSON")
    page.get_by_label("Groups").clear()
    page.get_by_label("Templates").fill("no slot")
    watch.expect_failed_request("422")
    click(page, "Start cleaning")
    expect(page.get_by_role("alert")).to_contain_text("a template needs {}")
    check_view(page)

    page.get_by_label("Templates").clear()
    page.get_by_label("Encoders").fill(tiny_clip)
    page.get_by_label("Protected classes").fill(MARKUP)
    click(page, "Start cleaning")
    expect(page.get_by_role("alert")).to_contain_text("the dataset has no class")
    doomed = {"dataset_id": dataset, "encoders": [tiny_clip], "protected_classes": [MARKUP]}
    page.goto(f"/#/jobs/{api.post('jobs', json=doomed).json()['id']}")
    expect(page.get_by_role("alert")).to_contain_text("This job failed", timeout=120_000)

    click(page, "Clean again")
    page.get_by_text("Change options").click()
    expect(page.get_by_label("Protected classes")).to_have_value(MARKUP)
    page.get_by_label("Protected classes").clear()
    for label, slowest in (("Method", "care"), ("Tuning", "adaptformer")):  # So that it cannot end before the click.
        page.get_by_label(label, exact=True).select_option(slowest)
    page.get_by_label("Epochs", exact=True).fill("1000")
    click(page, "Start cleaning")
    click(page, "Cancel job")
    expect(page.get_by_text("This job was cancelled")).to_be_visible()
    expect(page.locator("h1")).to_have_text("Job 2")
    assert api.get(f"jobs/{job_of(page)}/options").json().keys() == {"encoders", "method", "tuning", "epochs"}

    click(page, "Delete")
    click(page, "Delete job")
    expect(page.get_by_role("table", name="jobs").locator(".tag")).to_have_text(["Failed"])
    click(page, "Delete")
    click(page, "Delete dataset")
    expect(page.get_by_text("Drop an archive or a folder here")).to_be_visible()
    watch.expect_failed_request("404")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Nothing is here")


def test_an_audit_alone_and_a_file_of_embeddings(page, api, tmp_path, tiny_clip):
    files = colour_files(10)
    parts = {"a.zip": {"1.png": picture(seed=1), "2.png": picture(seed=2)}, "b.zip": {"3.png": picture(seed=1)}}
    vectors = "".join(f"{name},{at % 7},{at % 3}\n" for at, name in enumerate(files))
    inputs = {name: zipped(part) for name, part in parts.items()} | {"c.zip": zipped(files)}
    write_files(tmp_path, inputs | {"vectors.csv": f"file,x,y\n{vectors}".encode()})

    def choose(*names):
        page.goto("/")
        page.locator("input[type=file]:not([webkitdirectory])").first.set_input_files([tmp_path / one for one in names])
        page.get_by_text("Advanced options").click()
        page.get_by_label("Encoders").fill(tiny_clip)

    choose("a.zip", "b.zip")
    click(page, "Start the audit")
    page.get_by_role("link", name="Exact duplicates").click(timeout=120_000)
    expect(page.locator(".card")).to_have_count(2)
    press(page, "d")
    expect(page.locator(".stamp .tag")).to_have_text(["Dropped"])
    check_view(page)
    page.get_by_role("link", name="Downloads").click()
    assert len(rows(download(page, "labels.csv"))) == 3
    for url in page.locator("a[download]").evaluate_all("links => links.map(link => link.href)"):
        assert api.get(url).status_code == 200, url

    choose("c.zip")
    page.get_by_label("Your own embeddings").set_input_files(tmp_path / "vectors.csv")
    click(page, "Start cleaning")
    expect(page.get_by_text("supplied embeddings").first).to_be_visible(timeout=120_000)


def test_annotators_in_the_report_and_the_grid(page, api, tmp_path, tiny_clip):
    files, cast = voted_files()
    (table := tmp_path / "votes.json").write_text(
        json.dumps([{"file": file, "annotator": f"{by} {MARKUP}", "label": label} for file, by, label in cast])
    )
    dataset = api.post(
        "datasets", files={"file": ("set.zip", zipped(files)), "table": (table.name, table.read_bytes())}
    )
    job = api.post("jobs", json={"dataset_id": dataset.json()["id"], "encoders": [tiny_clip]}).json()["id"]
    page.goto(f"/#/jobs/{job}")
    ranking = page.get_by_role("table", name="annotators")
    expect(ranking).to_contain_text(f"clicker {MARKUP}Guesses", timeout=120_000)
    expect(ranking.locator("img").first).to_be_attached()
    check_view(page)
    ranking.get_by_role("row").filter(has_text="swapper").get_by_role("link", name="red → green").click()
    expect(page.locator(".card")).to_have_count(30)
    expect(page.locator(".card").first).to_contain_text("Votes")
    expect(page.get_by_label("The current image")).to_contain_text(f"swapper {MARKUP}")
    check_view(page)
