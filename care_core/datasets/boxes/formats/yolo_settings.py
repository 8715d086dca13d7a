"""What a YOLO dataset says beside its boxes: Ultralytics' `data.yaml`, or Darknet's names and lists of images."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import yaml

from care_core.datasets.boxes.corrections import Files
from care_core.datasets.boxes.found import Found
from care_core.datasets.layout import class_names
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.scanning.splits import only_split
from care_core.errors import InputError, LimitError, some
from care_core.schemas.resources import SPLITS, Split

_KEYS: dict[Split, str] = {"train": "train", "validation": "val", "test": "test"}
_MOST_BYTES = 2**24
_NAMES = re.compile(rb"""(?m)(^|[{,\r])\s*["']?names["']?\s*:""")


def yaml_files(documents: Sequence[Document]) -> list[Document]:
    """The likeliest first."""
    own = (one for one in documents if one.suffix in ("yaml", "yml") and one.size < _MOST_BYTES)
    return sorted((one for one in own if _NAMES.search(one.head())), key=lambda one: (not one.uploaded, one.path))


def _loaded(document: Document, found: Found) -> tuple[dict[str, Any], dict[int, str]]:
    """Every value stays text, so that a class may be called `no` or `007`."""
    text, codec = found.context.text(document)
    try:
        settings = yaml.load(text, yaml.BaseLoader)
        names = settings["names"]
        numbered = {int(at): name for at, name in names.items()} if isinstance(names, dict) else dict(enumerate(names))
        if isinstance(names, str):  # The path of a file of names.
            numbered = {}
        listed = class_names.distinct(numbered.values())
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{document.path!r} is not YAML with a list or a map of names ({cause}).") from None
    own = dict(zip(numbered, listed.values(), strict=True))
    if max(own, default=0) > found.context.limits.max_classes:
        raise LimitError(f"{document.path!r} numbers its classes past CARE_MAX_CLASSES.")
    found.forms[document.path] = {"kind": "yaml", "codec": codec} | ({"names": _listing(own)} if own else {})
    return settings, own


def declared_names(documents: Sequence[Document], context: Context) -> dict[int, str]:
    with suppress(InputError):
        return next((_loaded(one, Found(context))[1] for one in yaml_files(documents)), {})
    return {}


def read(documents: Sequence[Document], found: Found) -> tuple[str, int | None]:
    """Fills the names and the splits. Returns where the names are from, and how many numbers keypoints take."""
    context, source, keypoints = found.context, "", None
    files, given = yaml_files(documents), dict[str, dict[int, str]]()
    for document in files[:1] if files and files[0].uploaded else files:
        settings, given[document.path] = _loaded(document, found)
        _read_splits(settings, document, documents, found)
        if isinstance(shape := settings.get("kpt_shape"), list) and all(str(one).isdigit() for one in shape):
            keypoints = int(shape[0]) * int(shape[-1])
    lists = [one for one in documents if one.suffix == "names" or one.name == "_darknet.labels"]
    for document in (*lists, *class_names.names_files(one for one in documents if one.path not in found.forms)):
        names = dict(enumerate(class_names.read_names(document, context).values()))  # Darknet counts the lines.
        if not any(given.values()) or names in given.values() or document.name in {one.name for one in lists[:1]}:
            given[document.path] = names
            found.forms[document.path] = {"kind": "names", "codec": context.text(document)[1], "names": _listing(names)}
    given = {path: names for path, names in given.items() if names}
    if context.options.class_names and not (given and "class_names" in context.scan.earlier.change.inherited):
        source, found.names = "class_names", class_names.distinct(context.options.class_names)
    elif len({tuple(names.items()) for names in given.values()}) > 1:
        raise InputError(f"{some(given)} name the classes differently. Remove one, or give class_names.")
    elif given:
        source, found.names = next((repr(path), names) for path, names in given.items())
    elif context.scan.earlier.names:
        source, found.names = "the previous version's class names", dict(context.scan.earlier.names)
    for document in documents:
        is_list = document.suffix == "txt" and document.path not in found.forms
        if is_list and not files and (split := only_split(document.name.removesuffix(".txt"))):
            found.forms[document.path] = {"kind": "list"}
            found.list_split(document, split)
        elif document.suffix == "data":
            found.forms[document.path] = {"kind": "darknet"}
    return source, keypoints


def _read_splits(settings: Mapping[str, Any], own: Document, documents: Sequence[Document], found: Found) -> None:
    """Paths may be from another machine, so they are matched by their ends. Train often stands in for val."""
    folders = defaultdict[str, list[str]](list)
    for path in found.context.scan.images:
        folders[folder_of(path)].append(path)
    lists = {f"{one.path}/": one for one in documents if one.suffix == "txt" and one.path not in found.forms}
    stated: dict[Split, set[str]] = {split: set() for split in SPLITS}
    for key, value in settings.items():
        if split := only_split(key):
            for place in (one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)):
                if place.endswith(".txt"):
                    for name in _ending_in(place, list(lists))[:1]:
                        stated[split].update(_listed(lists[name], found))
                else:
                    stated[split].update(path for one in _ending_in(place, list(folders)) for path in folders[one])
    for split in SPLITS:
        if split == "train" or not stated["train"] or not stated["train"] <= stated[split]:
            is_repeat = split == "test" and stated["test"] == stated["validation"]
            found.splits |= dict.fromkeys(() if is_repeat else stated[split], split)


def _ending_in(place: str, folders: Sequence[str]) -> list[str]:
    parts = [part for part in place.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    for start in range(len(parts)):
        if start and not any(map(only_split, parts[start:])) and any(map(only_split, parts)):
            break  # `valid/images` is not `train/images`.
        if inside := [one for one in folders if f"/{'/'.join(parts[start:])}/" in f"/{one}"]:
            return inside
    return []


def _listed(document: Document, found: Found) -> Iterator[str]:
    found.forms[document.path] = {"kind": "list"}
    return found.listed(document)


def _listing(names: Mapping[int, str]) -> list[str]:
    return [names.get(at, str(at)) for at in range(max(names, default=-1) + 1)]


def _naming(text: str, names: Mapping[int, str]) -> dict[str, Any]:
    """The values that list these classes, in the form that the YAML has."""
    settings, listed = yaml.load(text, yaml.BaseLoader), _listing(names)
    values = {"names": listed if isinstance(settings["names"], list) else dict(enumerate(listed))}
    return values | {"nc": len(listed)} if "nc" in settings else values


def rewritten(document: Document, form: Mapping[str, Any], names: Mapping[int, str]) -> bytes:
    """One of the files that hold no boxes."""
    data, listed = document.read(), _listing(names)
    if form["kind"] == "darknet":
        return re.sub(rb"(?m)^(classes\s*=\s*)\d+", rb"\g<1>%d" % len(listed), data)
    if form.get("names", listed) == listed:
        return data
    text, codec = data.decode(form["codec"]), form["codec"] if form["codec"].startswith("utf") else "utf_8"
    if form["kind"] == "yaml":
        return _with_values(text, _naming(text, names)).encode(codec)
    return "".join(" ".join(name.splitlines()) + ("\r\n" if "\r\n" in text else "\n") for name in listed).encode(codec)


def anew(original: str | None, names: Mapping[int, str], places: Sequence[tuple[str, Split]]) -> Files:
    """`data.yaml` for images at these paths, with what else the `original` says. Ultralytics insists on a `val`."""
    folders = {(folder_of(path).rstrip("/") or ".", split) for path, split in places}
    tops = dict(sorted(folders))
    are_mixed = any(
        tops.get(str(above), split) != split
        for folder, split in folders
        for above in (folder, *PurePosixPath(folder).parents)
    )
    values: dict[str, Any] = dict.fromkeys(("path", "valid", "download"))
    for split, key in _KEYS.items():
        own = sorted(folder for folder, other in folders if other == split)
        own = [one for one in own if tops.keys().isdisjoint(map(str, PurePosixPath(one).parents))]
        if are_mixed and (paths := [path for path, other in places if other == split]):
            own = [f"{key}.txt"]
            yield own[0], (f"./{path}\n".encode() for path in paths)
        values[key] = own if own[1:] else next(iter(own), None)
    values["val"] = values["val"] or values["train"]
    text = original or "names: {}\n"
    yield "data.yaml", [_with_values(text, values | _naming(text, names)).encode()]


def _with_values(text: str, values: Mapping[str, Any]) -> str:
    """The YAML with these values for its keys, of which None removes one. Its other lines and its comments stay."""
    root, ending = yaml.compose(text, yaml.BaseLoader), "\r\n" if "\r\n" in text else "\n"
    spans = {key.value: (key.start_mark.index, _end(value)) for key, value in root.value if key.value in values}
    if root.flow_style:
        merged = {key: value for key, value in (yaml.safe_load(text) | dict(values)).items() if value is not None}
        return json.dumps(merged, ensure_ascii=False) + ending

    def line(key: str) -> str:
        flow = None if isinstance(values[key], list) else False
        dumped = yaml.safe_dump({key: values[key]}, allow_unicode=True, default_flow_style=flow, width=2**30)
        return "" if values[key] is None else str(dumped).rstrip("\n").replace("\n", ending)

    for key, (start, end) in sorted(spans.items(), key=lambda item: item[1], reverse=True):
        text = text[:start] + line(key) + text[end:]
    added = "".join(line(key) + ending for key in values if key not in spans and values[key] is not None)
    return text.rstrip("\r\n") + ending + added if added else text


def _end(node: Any) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.index)
