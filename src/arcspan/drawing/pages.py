"""An HTML or SVG file of many sentences, written as a stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile
from typing import NamedTuple

from arcspan.drawing.canvas import Figure, stack, svg_opening
from arcspan.drawing.lettering import FONTS, escape

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ margin: 1.5rem; font: 15px/1.4 {fonts}; color: #1a1a1a; background: #fff }}
h1 {{ font-size: 1.3rem; margin: 0 }}
h2 {{ font-size: 1rem; font-weight: normal; margin: 0 0 .5rem; overflow-wrap: anywhere }}
header p, h2 a {{ color: #595959 }}
h2 a {{ margin-right: .5em }}
section {{ border-top: 1px solid #ddd; padding: .8rem 0; break-inside: avoid }}
section div {{ overflow-x: auto }}
svg {{ display: block }}
@media screen {{
  section:nth-of-type(n+51) {{ content-visibility: auto; contain-intrinsic-size: auto 500px }}
}}
@media print {{ svg {{ max-width: 100%; height: auto }} }}
</style>
</head>
<body>
<header><h1>{title}</h1><p>{legend}</p></header>
"""


class Entry(NamedTuple):
    """One picture. It shows sentence `number` of the input, and any sentences aligned with it."""

    number: int
    name: str | None
    text: str
    figures: Sequence[Figure]


def html_page(entries: Iterable[Entry], title: str, legend: str) -> Iterator[str]:
    """A page that needs no script and no other file. `legend` explains the marks."""
    yield _HEAD.format(title=escape(title), legend=escape(legend), fonts=FONTS)
    for number, name, text, figures in entries:
        label = f"{number}" if name in (None, str(number)) else f"{number} · {name}"
        yield (
            f'<section id="s{number}"><h2><a href="#s{number}">{escape(label)}</a> '
            f'<bdi>{escape(text)}</bdi></h2>\n<div tabindex="0">{stack(figures).svg(text)}</div>'
            "</section>\n"
        )
    yield "</body>\n</html>\n"


def svg_page(entries: Iterable[Entry]) -> Iterator[str]:
    """One picture of all entries. Its size comes first, so its body waits in a temporary file."""
    width, height = 1, 0
    texts: list[str] = []
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as body:
        for entry in entries:
            figure = stack(entry.figures)
            body.write(figure.lowered(height))
            width, height = max(width, figure.width), height + figure.height
            texts = [*texts, entry.text][:10]
        yield svg_opening(width, max(height, 1), " ".join(texts))
        body.seek(0)
        yield from iter(lambda: body.read(1 << 16), "")
    yield "</svg>\n"
