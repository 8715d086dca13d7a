"""Progress bars and the summary. Names from a dataset are printed as text, never as markup or control codes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from care_core.schemas.report import Report
from care_core.schemas.resources import ITEMS, STAGE_TITLES, DatasetInfo, Task, WorkInfo

SHOWN = 5


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[WorkInfo], None]]:
    """A bar on a terminal; elsewhere, a line for each tenth."""
    console = Console(stderr=True, highlight=False)
    columns = TextColumn("{task.description:<26}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    printed = set()
    with Progress(
        *columns, TextColumn("{task.fields[left]}"), console=console, disable=not console.is_terminal
    ) as bars:
        bar = bars.add_task(title, total=1, left="")

        def show(info: WorkInfo) -> None:
            text = f"{title}: {STAGE_TITLES.get(info.stage, str(info.stage)).lower()}"
            left = f"{timedelta(seconds=round(info.eta_seconds))} left" if info.eta_seconds else ""
            bars.update(bar, description=text, completed=info.progress, left=left)
            if not console.is_terminal and (step := (info.stage, int(10 * info.progress))) not in printed:
                printed.add(step)
                console.print(f"{text} {info.progress:.0%} {left}".strip())

        yield show


def in_words(task: Task, items: int, classes: int) -> str:
    labels = f"with {classes:,} tags" if task == "tags" else f"in {classes:,} classes"
    return f"{items:,} {ITEMS[task]} {labels if classes else 'with no labels'}"


def print_dataset(dataset: DatasetInfo) -> None:
    print(f"Found {in_words(dataset.task, dataset.images, len(dataset.classes))}.")
    if skipped := [file for file in dataset.skipped if not file.used]:
        print(f"Skipped {len(skipped):,} files:")
    for skip in skipped[:SHOWN]:
        print(f"  {skip.file!r}: {skip.reason}")
    if len(skipped) > SHOWN:
        print("  The rest are listed in report.json.")
    if dataset.unmatched:
        print(f"{len(dataset.unmatched):,} rows or images match nothing. `care inspect` lists them all:")
    for row in dataset.unmatched[:SHOWN]:
        print(f"  {row.file!r}: {row.reason}")
    for note in dataset.notes:
        print(f"Note: {note}")


def print_report(report: Report) -> None:
    (given, left), items = report.noise_in_words, ITEMS[report.task]
    if not report.audit_only:
        print(f"An estimated {given} of the training labels were wrong, and {left} still are.")
    print(report.trust)
    if report.spot_check_advised:
        print("The spot check is on the web page: run `care serve`, and clean the dataset there.")
    gained = f", and labelled {report.newly_labelled:,} {items} that had none" if report.newly_labelled else ""
    changed = "" if report.audit_only else f"Changed {report.changed:,} labels{gained}. "
    print(f"{changed}{report.actions['review']:,} {items} are marked for review.")
    if since := report.comparison:
        print(
            f"Since version {since.version}, where about {since.estimated_noise_rate:.1%} were wrong: "
            f"{since.added:,} {items} added, {since.removed:,} removed, {since.relabelled:,} with a new label, "
            f"and {since.newly_doubtful:,} newly doubtful."
        )
    if changed_tags := sorted(
        (tag for tag in report.tags if tag.added or tag.removed), key=lambda tag: -tag.added - tag.removed
    ):
        added, removed = sum(tag.added for tag in changed_tags), sum(tag.removed for tag in changed_tags)
        print(f"Added {added:,} tags and removed {removed:,}. Most changed:")
    for tag in changed_tags[:SHOWN]:
        print(f"  {tag.name!r}: {tag.added:,} added, {tag.removed:,} removed")
    if report.confused_pairs:
        print("Most confused:")
    for pair in report.confused_pairs[:SHOWN]:
        print(f"  {pair.count:,} labelled {pair.given!r} look like {pair.suggested!r}")
    if report.annotators:
        print(f"Of {len(report.annotators):,} annotators, the least accurate:")
    for one in report.annotators[: -SHOWN - 1 : -1]:
        print(f"  {one.name!r}: {one.range[0]:.0%} to {one.range[1]:.0%} of {one.labels:,} labels are right")
    if found := [f"{check.title.lower()}: {check.count:,}" for check in report.audit if check.count]:
        print(f"The audit found {'; '.join(found)}.")
    if report.benefit and "all" in report.benefit.given.test:
        before, after = (scores.test["all"].accuracy for scores in (report.benefit.given, report.benefit.corrected))
        print(f"A model's test accuracy: {before:.1%} from the given labels, {after:.1%} from the corrected.")
    if report.evaluation:
        for title, scores in (
            ("Labels", report.evaluation.labels),
            ("Model on held-out images", report.evaluation.model),
        ):
            if scores:
                print(
                    f"{title}, accuracy by the truth:",
                    ", ".join(f"{name} {one.accuracy:.1%}" for name, one in scores.items()),
                )
    for advice in report.advice:
        print(f"Note: {advice}")
