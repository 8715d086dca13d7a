import html
import re

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchmarks.harness.samples import colour_files
from care_core.reports.model_card import as_text
from care_core.service.db.tables import Job


def test_the_card_gives_the_classes_and_the_scores(site):
    splits = {"train": colour_files(), "test": colour_files(4, 0, seed=1)}
    files = {f"{split}/{file}": data for split, part in splits.items() for file, data in part.items()}
    card = site.get(f"{site.clean(site.read(files), class_map={'red': '<b>|red'})}/model-card.md")
    assert card.headers["content-type"].startswith("text/markdown")
    for line in ("| 0 | `blue` | 30 | 30 |", "against 12 test labels", "| all | 100.0% | 100.0% |", "`set.zip`"):
        assert line in card.text
    assert "<b>" not in card.text


def test_a_job_of_the_first_release_has_a_card(site, job):
    with site.store.db.write() as session:
        row = session.get(Job, job.rpartition("/")[2])
        kept = {name: value for name, value in row.report.items() if name not in ("audit", "benefit", "embedded")}
        row.report = kept | {"options": {"encoders": [site.encoder], "method": "care"}}
    text = site.get(f"{job}/model-card.md").text
    assert "Not measured" in text and "| Method | care |" in text


@given(st.text(st.sampled_from("ab1 \n`|\\*_[]()<>&#!:/.@-~é"), min_size=1))
@example("[a](https://example.com)")
@example("`<script>|")
def test_a_name_stays_text(name):
    page = MarkdownIt().enable("table").render(f"| a | b |\n| --- | --- |\n| {as_text(name)} | end |\n")
    cell, end = re.findall(r"<td>(?:<code>)?([^<]*)(?:</code>)?</td>", page)
    assert (html.unescape(cell), end) == (name, "end")
