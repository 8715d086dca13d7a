"""What a reading leaves unexplained. Where that looks like labels or splits, the dataset is refused."""

import re
from collections.abc import Iterator, Sequence

from care_core.datasets.contents import NOT_LABELS, Entry, classes_in
from care_core.datasets.images import decoding
from care_core.datasets.layout import class_names, file_names, webdataset
from care_core.datasets.layout.assignment import Assignment
from care_core.datasets.layout.discovery import LEAST_ROWS
from care_core.datasets.scanning import unread
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import UNOPENED
from care_core.errors import some

_OF_LABELS = re.compile(r"label|anno|ground.?truth|split|setid|(?<![a-z])(train|val|test)", re.IGNORECASE)
_IMAGE_NAME = re.compile(rf"""[^\s"'<>,;=]{{1,300}}?\.(?:{"|".join(decoding.SUFFIXES)})(?!\w)""", re.IGNORECASE)
_SAYS_MORE = re.compile(
    rb"""(label|class|categor|annot|attribute|tag|object|result|split|train|test)[\w-]*["'>:]""", re.I
)
_OUR_OWN = re.compile(rb'"estimated_noise_rate"|"suggested_label"|"model_version": "care"|"doubt": ')
_MOST_EXAMINED = 50
_TO_AUDIT = "To have the images audited without labels, give unlabelled=true."
_TO_FOLDERS = "If the folders say everything, give format=folders."


def doubts(context: Context, assignment: Assignment, images: Sequence[Entry]) -> list[str]:
    """Each names its cause, and the option that settles it."""
    options = context.options
    if not images or options.unlabelled or context.scan.earlier.change.kind == "labels":
        return []
    found = list(context.doubts)
    labels = [name for image in images for name in classes_in(image.label, assignment.task)]
    classes, is_told = set(labels), options.format or options.class_depth is not None or options.name_pattern
    if 2 * len(assignment.in_two_splits) > len(images):
        names = some(one.document.path for one in assignment.listings if one.split)
        found.append(f"Most images are in several splits, by {names}. Keep the lists of one partition.")
    if assignment.labelled:
        found += [] if options.file_column else _namesakes(assignment, images)
        if len(classes) >= max(LEAST_ROWS, 0.9 * len(labels)) and not options.label_column:
            name = assignment.labelled[0].document.path
            found.append(
                f"In {name!r}, nearly every image has a label of its own, such as {some(classes, 3)}. Those look like "
                "numbers or names of rows. Give the column of classes as label_column."
            )
        if not is_told and all(image.split == "train" for image in images):
            found += [
                f"{cause} Give the splits as a column of the table, or remove the file."
                for cause in _unread_files(context, re.compile("split|setid", re.I))
            ]
    elif not is_told and len(classes) > 1:
        found += context.rivals + _words_beside(context)
        found += [f"{cause} {_TO_FOLDERS}" for cause in _unread_files(context, _OF_LABELS)]
        found += [assignment.folders.doubt] if assignment.folders and assignment.folders.doubt else []
    elif len(classes) < 2 and not context.scan.earlier.items:
        found += [f"{cause} {_TO_AUDIT}" for cause in _in_place_of_labels(context, assignment, images)]
    return found


def _namesakes(assignment: Assignment, images: Sequence[Entry]) -> list[str]:
    """Where rows give only an id, and most fit a second file in the same split, they may have gone to the wrong one."""
    if 3 * len(assignment.unlisted) < len(assignment.lines):
        return []

    def key(image: Entry) -> tuple[str, str]:
        return decoding.without_suffix(image.file.rpartition("/")[2]), image.split

    others = {key(image): image.file for image in images if not image.label}
    pairs = [
        (image.file, others[key(image)])
        for image in images
        if key(image) in others
        and (line := assignment.lines.get(assignment.root + image.file))
        and line.name == key(image)[0]
    ]
    if 2 * len(pairs) <= len(assignment.lines):
        return []
    return [
        f"Most rows fit two files, such as {pairs[0][0]!r} and {pairs[0][1]!r}. Write paths in the table, or give "
        "file_column to take the first."
    ]


def _words_beside(context: Context) -> list[str]:
    """A text file beside each image, with a few recurring words that the folders do not explain."""
    beside = {path: one for path, own in webdataset.sidecars(context).items() for one in own if one.suffix == "txt"}
    sample = list(beside)[:: len(beside) // 200 + 1]
    pairs = {(beside[path].head().strip(), context.folder_label(path)) for path in sample}
    texts = {text for text, _ in pairs}
    are_labels = 1 < len(texts) <= len(sample) / 2 and all(len(text.split()) <= 3 for text in texts)
    if not are_labels or len(pairs) == len({folder for _, folder in pairs}):
        return []
    return [
        f"The files beside the images, such as {beside[sample[0]].path!r}, seem to hold labels. Give them as "
        f"one table. {_TO_FOLDERS}"
    ]


def _in_place_of_labels(context: Context, assignment: Assignment, images: Sequence[Entry]) -> Iterator[str]:
    """Why a dataset in which no labels were found may have some all the same."""
    yield from _unread_files(context, re.compile(""))
    for document in _unread_documents(context):
        reason = context.reasons.get(document.path)
        if not reason and context.options.format != "folders":
            yield (
                f"No labels were found, and the files for single images, such as {document.path!r}, are not read. "
                "Give their labels as one table."
            )
            break
        if reason and (
            document.suffix not in ("json", "txt", "xml", "yaml", "yml") or _OF_LABELS.search(document.name)
        ):
            yield f"No labels were found, and {document.path!r} is {reason}."
    yield from (f"{skip.file!r} is {skip.reason}." for skip in context.scan.skipped if skip.reason == UNOPENED)
    if words := file_names.likely_labels(image.file for image in images):
        yield (
            f"No labels were found, but the names of the files may hold them: {some(words)}. Give name_pattern, such "
            "as {label}_* for cat_1.jpg."
        )


def _unread_documents(context: Context) -> Iterator[Document]:
    for path, document in sorted(context.scan.documents.items()):
        reason = context.reasons.get(path, NOT_LABELS)
        is_result = any(word in reason for word in ("earlier cleaning", "a submission or predictions"))
        if reason.startswith(NOT_LABELS) and not is_result and path not in context.scan.containers:
            yield document


def _unread_files(context: Context, wanted: re.Pattern[str]) -> Iterator[str]:
    """Those that seem to say something of most images: by their kind and name, or by what they hold."""
    for file, reason in context.scan.skipped:
        if reason in unread.MAY_HOLD_LABELS and wanted.search(file.rpartition("/")[2]):
            yield f"{file!r} is {reason}."
    count = len(context.scan.images)
    largest = sorted(_unread_documents(context), key=lambda document: -document.size)[:_MOST_EXAMINED]
    for document in (one for one in largest if one.path in context.reasons):
        if _OUR_OWN.search(head := document.head()):
            continue
        names = set(_IMAGE_NAME.findall(head.decode(errors="replace").replace("\\/", "/")))
        is_structured = document.suffix in ("json", "xml", "yaml", "yml") or head[:1] == b"{"
        is_structured &= not wanted.pattern or bool(_SAYS_MORE.search(head))
        describes = is_structured and sum(context.names_image(name, document) for name in names) >= min(20, count / 2)
        lines = head.count(b"\n") * document.size / max(1, len(head))
        is_long = lines >= max(LEAST_ROWS, count / 2) and not (
            class_names.names_files([document]) and lines < count - 1
        )
        is_named = wanted.search(document.name) and _OF_LABELS.search(document.name) and document.suffix != "json"
        if (describes and (wanted.search("label") or wanted.search(document.name))) or (is_long and is_named):
            cause = context.reasons[document.path].removeprefix(f"{NOT_LABELS}: ")
            yield f"{document.path!r} seems to hold labels or splits, and is not read: {cause}."
