"""An HTML or SVG file of many sentences, written as a stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from tempfile import TemporaryFile
from typing import NamedTuple

from arcspan.drawing.canvas import FAINT, PLAIN, WRONG, Figure, caption, stack, svg_opening
from arcspan.drawing.lettering import FONTS, escape, shorten
from arcspan.drawing.tables import Block, blocks_figures, blocks_html

PAGE_WIDTH = 960  # fits a laptop's screen, and A4 or Letter paper on its side
_UPRIGHT_WIDTH = 710  # fits upright paper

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
section {{ border-top: 1px solid #ddd; padding: .8rem 0 }}
section div {{ overflow-x: auto }}
section p {{ margin: 0 0 .3rem; color: #595959 }}
section p b {{ color: #c62814 }}
section h2, section p, .summary h2 {{ break-after: avoid }}
svg {{ display: block; break-inside: avoid }}
header p, .summary p {{ max-width: 60rem; margin: .4rem 0 }}
.summary h2 {{ font-weight: bold; margin-top: 1.2rem }}
.tables {{ display: flex; flex-wrap: wrap; align-items: start; gap: 1rem 2rem; margin: .6rem 0 }}
table {{ border-collapse: collapse; font-size: 13px; break-inside: avoid }}
caption {{ font-weight: bold; text-align: left; white-space: nowrap }}
th {{ color: #595959; font-weight: normal; border-bottom: 1px solid #ddd }}
th, td {{ padding: 1px .8em 1px 0; text-align: left; unicode-bidi: plaintext }}
.n {{ text-align: right }}
#only {{ margin: 1rem .5em 1rem 0 }}
#only:checked ~ .same {{ display: none }}
@page {{ size: {paper}; margin: 10mm }}
@media screen {{
  section:nth-of-type(n+51) {{ content-visibility: auto; contain-intrinsic-size: auto 500px }}
}}
@media print {{
  body {{ margin: 0 }}
  section div {{ overflow: visible }}
  svg {{ max-width: 100%; height: auto }}
}}
</style>
</head>
<body>
<header><h1>{title}</h1><p>{legend}</p></header>
"""
_SWITCH = '<input type="checkbox" id="only"><label for="only">Only sentences that differ</label>\n'


class Entry(NamedTuple):
    """One picture. It shows sentence `number` of the input, and any sentences aligned with it.

    A comparison with the gold has the number of its `differences`, a line that `counts` them, and
    a line on the `gaps` in what was compared.
    """

    number: int
    name: str | None
    text: str
    figures: Sequence[Figure]
    differences: int | None = None
    counts: str = ""
    gaps: str = ""

    @property
    def label(self) -> str:
        named = self.name not in (None, str(self.number))
        return f"{self.number} · {self.name}" if named else str(self.number)


class Page(NamedTuple):
    """`legend` explains the marks. `switch` offers to hide the entries without differences."""

    entries: Iterable[Entry]
    title: str
    legend: str
    width: int | None
    summary: Sequence[Block] = ()
    switch: bool = False


def html_page(page: Page) -> Iterator[str]:
    """A page that needs no script and no other file."""
    paper = "landscape" if (page.width or 0) > _UPRIGHT_WIDTH else "auto"
    title, legend = escape(page.title), escape(page.legend)
    yield _HEAD.format(title=title, legend=legend, fonts=FONTS, paper=paper)
    if page.summary:
        yield f'<div class="summary">\n{"".join(blocks_html(page.summary))}</div>\n'
    yield _SWITCH * page.switch
    yield from map(_section, page.entries)
    yield "</body>\n</html>\n"


def _section(entry: Entry) -> str:
    """Each figure is a picture of its own, so that a printed page can end between two."""
    attributes = note = ""
    if entry.differences is not None:
        attributes = f' data-differences="{entry.differences}"'
        attributes += ' class="same"' * (not entry.differences)
        counts = f"<b>{escape(entry.counts)}</b>" if entry.differences else escape(entry.counts)
        note = f"<p>{counts} {escape(entry.gaps)}</p>\n"
    pictures = "".join(figure.svg(entry.text) for figure in entry.figures)
    return (
        f'<section id="s{entry.number}"{attributes}><h2><a href="#s{entry.number}">'
        f"{escape(entry.label)}</a> <bdi>{escape(entry.text)}</bdi></h2>\n"
        f'{note}<div tabindex="0">{pictures}</div></section>\n'
    )


def _headed_figure(entry: Entry, page: Page) -> Figure:
    """Without a summary, an entry is a bare figure that only names what was not compared."""
    lines = [(entry.gaps, FAINT)]
    if page.summary:
        pen = WRONG if entry.differences else PLAIN
        lines[:0] = [(f"Sentence {shorten(entry.label, 100)}", PLAIN._replace(bold=True))]
        lines[1:1] = [(entry.counts, pen)]
    return stack([*(caption(x, pen, page.width) for x, pen in lines if x), *entry.figures])


def svg_page(page: Page) -> Iterator[str]:
    """One picture of all entries. Its size comes first, so its body waits in a temporary file."""
    width, height = 1, 0
    texts: list[str] = []
    summary = [page.legend, *page.summary] if page.summary else []
    parts = chain(
        ((figure, "") for figure in blocks_figures(summary, page.width or PAGE_WIDTH)),
        ((_headed_figure(entry, page), entry.text) for entry in page.entries),
    )
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as body:
        for figure, text in parts:
            body.write(figure.lowered(height))
            width, height = max(width, figure.width), height + figure.height
            texts = [*texts, text][:10] if text else texts
        yield svg_opening(width, max(height, 1), " ".join(texts))
        body.seek(0)
        yield from iter(lambda: body.read(1 << 16), "")
    yield "</svg>\n"
