import re

from playwright.sync_api import expect

from benchmarks.harness.processes import until
from tests.browser.support import check_view, click, download, open_grid, press, rows, stamps


def open_grid_and_catch_a_decision(page, job, handler):
    """`handler` gets the request of the first decision, and the later ones pass.

    Routing is on from before the page loads until it closes: Chromium switches it with a delay in an open page.
    """
    page.route("**/decisions", lambda route: route.continue_())
    page.route("**/decisions", handler, times=1)
    open_grid(page, job)


def test_keys_show_at_once_and_are_saved_in_order(page, job, verdicts):
    held = []
    open_grid_and_catch_a_decision(page, job, lambda route: held.append(route))
    press(page, "a", "r", "ArrowLeft", "d", "a", "u")
    assert stamps(page).all_inner_texts() == ["Accepted", "Dropped"]
    verdicts()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        until(lambda: page.wait_for_timeout(20) or held)[0].continue_()
    verdicts("accept", "drop")

    page.reload()
    expect(stamps(page)).to_have_text(["Accepted", "Dropped"])
    press(page, "u")
    expect(stamps(page)).to_have_text(["Accepted", "Rejected"])
    verdicts("accept", "reject")


def test_a_decision_that_is_not_saved_is_rolled_back(page, job, watch, verdicts):
    refusal = {"status": 507, "json": {"detail": "The disk is full."}}
    open_grid_and_catch_a_decision(page, job, lambda route: route.fulfill(**refusal))
    watch.expect_failed_request("507")
    press(page, "d", "a")
    expect(page.get_by_role("alert")).to_contain_text("was not saved. The disk is full.")
    expect(stamps(page)).to_have_text(["Accepted"])
    verdicts("accept")


def test_a_decision_whose_answer_is_lost_is_stored_once(page, api, job, watch, verdicts):
    open_grid_and_catch_a_decision(page, job, lambda route: route.fetch() and route.abort())
    watch.expect_failed_request("ERR_FAILED")
    press(page, "d", "a")
    verdicts("drop", "accept")
    assert api.get(f"jobs/{job}/decisions").json()["total"] == 2


def test_bulk_decisions_spare_earlier_ones_and_are_undone_together(page, job, verdicts):
    open_grid(page, job)
    press(page, "Space", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "d")
    verdicts(*["drop"] * 3)
    press(page, "Control+a")
    click(page, "Select all undecided")
    expect(page.get_by_text("147 selected")).to_be_visible()
    press(page, "a")
    verdicts("accept", *["drop"] * 3, *["accept"] * 146)

    click(page, "History")
    expect(page.get_by_role("dialog").locator("b")).to_have_text(["Accepted: 147 images", "Dropped: 3 images"])
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_count(6)
    page.get_by_role("dialog").get_by_role("button", name="Undo").first.dblclick(delay=150)
    expect(stamps(page)).to_have_text(["Dropped"] * 3)
    verdicts(*["drop"] * 3)
    check_view(page)
    click(page, "Redo")
    verdicts("accept", *["drop"] * 3, *["accept"] * 146)


def test_selecting_the_page_leaves_earlier_decisions(page, job, verdicts):
    open_grid(page, job)
    press(page, "d", "1", "Control+a", "a")
    expect(page.get_by_text("Accepted: 58 images. 2 earlier decisions stayed.")).to_be_visible()
    verdicts("drop", "label", *["accept"] * 58)
    press(page, "u", "u", "Shift+U")
    verdicts("drop", "label")
    expect(page.get_by_role("group", name="Progress")).to_contain_text("2 decided")


def test_a_class_is_added_on_purpose_only_and_a_table_is_imported(page, api, job, verdicts, tmp_path):
    second = api.get(f"jobs/{job}/review").json()["items"][1]
    open_grid(page, job)
    press(page, "c", *"owl", "Enter")
    expect(page.get_by_text("No class matches.")).to_be_visible()
    press(page, "ArrowDown", "Enter")
    verdicts("label")
    (table := tmp_path / "mine.csv").write_text(f"file,label\n{second['file']},owl\n")
    click(page, "Import…")
    page.get_by_label("Table", exact=True).set_input_files(table)
    click(page, "Import")
    expect(stamps(page)).to_have_text(["Now owl"] * 2)


def test_the_report_follows_the_decisions_and_a_pair_opens_what_it_counts(page, api, job):
    page.goto(f"/#/jobs/{job}")
    pair = api.get(f"jobs/{job}/report.json").json()["confused_pairs"][0]
    page.get_by_role("link", name=f"{pair['given']} → {pair['suggested']}").click()
    expect(page.locator(".card")).to_have_count(pair["count"])
    press(page, "r")
    page.get_by_role("link", name="Report").click()
    expect(page.get_by_label("Summary")).to_contain_text("decisions on 1 image")
    changed = len(api.get(f"jobs/{job}/exports/jsonl?changed_only=true").text.splitlines())
    expect(page.get_by_label("Summary")).to_contain_text(f"Labels changed{changed}Images")


def test_paging_through_the_undecided_skips_none(page, api, job):
    order = [item["position"] for item in api.get(f"jobs/{job}/review").json()["items"]]
    open_grid(page, job, "?decided=false")
    press(page, "a", "a", "n")
    expect(page.locator(".card").first).to_have_id(f"image-{order[60]}")
    press(page, "u")
    expect(page.locator(".card.current")).to_have_id(f"image-{order[1]}")


def test_filters_live_in_the_address(page, api, job):
    open_grid(page, job)
    page.get_by_label("Finding").select_option(label="Duplicates")
    expect(page.locator(".card")).to_have_count(7)
    expect(page.get_by_label("The current image")).to_contain_text("Audit finding")
    page.get_by_label("Action").select_option(label="Better dropped")
    expect(page.get_by_text("No image matches")).to_be_visible()
    page.go_back()
    expect(page.locator(".card")).to_have_count(7)
    page.go_back()
    expect(page.locator(".card")).to_have_count(60)

    click(page, "Any class")
    page.keyboard.type("0003")
    check_view(page)
    press(page, "Enter")
    expect(page).to_have_url(re.compile(r"label=class\+0003$"))
    page.reload()
    expect(page.locator(".card")).to_have_count(api.get(f"jobs/{job}/review?label=class 0003").json()["total"])


def test_typing_in_a_menu_decides_nothing(page, job):
    open_grid(page, job)
    page.get_by_label("Decision").focus()
    press(page, "u")
    expect(page).to_have_url(re.compile("decided=false"))
    press(page, "n", "d")
    assert stamps(page).count() == 0


def test_an_export_holds_the_decisions_and_a_refused_one_says_why(page, api, job, watch):
    open_grid(page, job)
    press(page, "d")
    page.get_by_role("link", name="Downloads").click()
    page.get_by_label("Only the images that were changed").check()
    changes = rows(download(page, "CSV")).values()
    assert [row["action"] for row in changes if row["label"] == row["given_label"]] == ["drop"]
    api.delete(f"jobs/{job}").raise_for_status()
    watch.expect_failed_request("404")
    page.get_by_role("link", name="Download Probabilities").click()
    expect(page.get_by_role("alert")).to_contain_text("no job")


def test_the_spot_check_turns_decisions_into_an_estimate(page, api, job):
    page.goto(f"/#/jobs/{job}/spot-check")
    click(page, "Draw a sample")
    expect(page.get_by_text("0 of 100 judged")).to_be_visible()
    press(page, "d", "u", "n", "Enter", "d")
    expect(page.get_by_text("You found 2 wrong in 2.")).to_be_visible()
    check_view(page)
    press(page, *"y" * 98)
    expect(page.get_by_text("You found 2 wrong in 100.")).to_be_visible()
    expect(page.get_by_text("The sample is complete")).to_be_visible()
    check = api.get(f"jobs/{job}/spot-check").json()
    expect(page.get_by_text(f"interval is {check['low']:.1%} to {check['high']:.1%}")).to_be_visible()
