"""What a notebook shows of a result. Names from a dataset stay text."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from care_core.schemas.review import ReviewItem

SIDE = 128


@dataclass(frozen=True)
class Html:
    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def framed(page: str) -> str:
    """The report runs in a frame of its own, where it can neither reach the notebook nor take its styles."""
    style = "width:100%;height:720px;border:0"
    return f'<iframe title="CARE report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


def gallery(pictures: Iterable[tuple[str, ReviewItem, bytes]]) -> Html:
    """Each has its title, its result and a JPEG."""
    figures, lines = [], []
    for title, item, jpeg in pictures:
        caption = [title, *_verdict(item), *(finding.kind.replace("_", " ") for finding in item.findings)]
        lines.append(", ".join(caption))
        figures.append(
            f'<figure style="margin:0;width:{SIDE + 24}px;font-size:12px;overflow-wrap:anywhere">'
            f'<img alt="" style="width:{SIDE}px;height:{SIDE}px;object-fit:contain" '
            f'src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
            f"<figcaption>{'<br>'.join(map(escape, caption))}</figcaption></figure>"
        )
    return Html(f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(figures)}</div>', "\n".join(lines))


def _verdict(item: ReviewItem) -> list[str]:
    if item.suggested_label is None:
        return [item.action]
    given = "" if item.given_label == item.suggested_label else f"{item.given_label or 'no label'} → "
    return [f"{given}{item.suggested_label}", f"{item.action}, {item.confidence:.0%} sure"]
