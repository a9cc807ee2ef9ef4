"""A dependency tree as an arc diagram, on one line or several."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from arcspan.document import Span, Word
from arcspan.drawing.arc_layout import lay_out
from arcspan.drawing.arrows import (
    added,
    arcs_height,
    changed,
    draw_arcs,
    into_line,
    tree_arrows,
    unrouted,
)
from arcspan.drawing.canvas import (
    BAND,
    FAINT,
    HIGHLIGHT,
    MARGIN,
    TAG_SIZE,
    WORD_SIZE,
    Canvas,
    Figure,
)
from arcspan.drawing.graph import graph_changes
from arcspan.drawing.layers import Layer
from arcspan.drawing.lettering import is_right_to_left, text_width
from arcspan.drawing.marks import THRESHOLD, Analysis, Label, Marks, confidence_line, word_tip
from arcspan.drawing.rows import GOLD_NAME, Row, difference_lines, number_row, skips_tag, value_rows
from arcspan.drawing.wrapping import break_costs, line_ranges

WORD_ROW, TAG_ROW, ENTITY_ROW, TOKEN_ROW = 25, 15, 23, 22
NAME_COLUMN = 66  # the margin that names the rows
_NEAR_ROWS = 3  # below more rows than this, the gold's arcs get their words again


def dependency_figures(
    shown: Analysis,
    gold: Analysis | None = None,
    highlight: Collection[int] = (),
    threshold: float = THRESHOLD,
    enhanced: bool = False,
    width: int | None = None,
) -> list[Figure]:
    """Draw the arcs above the words, and below them the tags and the entities.

    Lower still is what `gold`, which must have the same words, has instead, or with `enhanced`
    the arcs that the enhanced graph adds. There is a figure for each line of at most `width`.
    """
    diagram = _Diagram(shown, gold, highlight, threshold, enhanced)
    whole = _Line(diagram, range(len(diagram.words)), Layer.ENHANCED in shown.marks.cells)
    if width is None or whole.width <= (room := width - 2 * MARGIN) or len(diagram.words) < 2:
        return [whole.figure()]
    edges = [arrow.edge for arrow in (*diagram.upper, *diagram.lower)]
    spans = [entity for band in diagram.bands for entity in band.entities]
    costs = break_costs(
        len(diagram.words),
        [(edge.dependent, edge.head) for edge in edges if edge.head is not None],
        [(x.start, x.end) for x in spans] + [(x.start, x.end) for x in shown.sentence.multiwords],
    )
    lines = line_ranges(whole.centres, costs, room, lambda x: _Line(diagram, x, True).width <= room)
    return [_Line(diagram, words, True).figure() for words in lines]


class _Band(NamedTuple):
    """A row of entities."""

    entities: Sequence[Span]
    marks: Marks
    threshold: float

    def label(self, entity: Span) -> Label:
        differs, skipped = entity.start in self.marks.entities, self.marks.skips(Layer.ENTITIES)
        return self.marks.label(entity.type or "", differs, skipped, FAINT)


class _Diagram:
    """Everything that a sentence's diagram shows, before it has a place."""

    def __init__(
        self,
        shown: Analysis,
        gold: Analysis | None,
        highlight: Collection[int],
        threshold: float,
        enhanced: bool,
    ) -> None:
        self.sentence, self.marks = sentence, marks = shown
        self.words = words = sentence.words
        self.highlight, self.enhanced = highlight, enhanced
        self.mirrored = is_right_to_left(sentence.columns.form)
        self.rows, self.numbers = value_rows(words, marks), number_row(words)
        self.upper, self.lower = list(tree_arrows(words, marks, threshold)), []
        self.bands = [_Band(sentence.entities, marks, threshold)]
        if gold:
            differing = (Word(gold.sentence, index) for index in sorted(gold.marks.arcs))
            self.lower = list(tree_arrows(differing, gold.marks, 0))
            missed = [each for each in gold.sentence.entities if each.start in gold.marks.entities]
            self.bands.append(_Band(missed, gold.marks, 0))
        elif enhanced:
            changes = graph_changes(sentence)
            self.upper = [changed(arrow, changes) for arrow in self.upper]
            self.lower = [added(x, words) for x in changes.added if x.head != x.dependent]
        differs = not marks.gold and (marks.in_columns or bool(gold and gold.marks.in_columns))
        self.margin = NAME_COLUMN * differs

    def token_label(self, form: str) -> Label:
        return self.marks.label(form, False, self.marks.skips(Layer.TOKENS), FAINT)


class _Line:
    """The layout of some consecutive words. An entity or a token may go on beyond them."""

    def __init__(self, diagram: _Diagram, span: range, numbered: bool) -> None:
        self.diagram, self.span = diagram, span
        self.words = diagram.words[span.start : span.stop]
        self.upper = into_line(diagram.upper, span, diagram.words)
        self.lower = into_line(diagram.lower, span, diagram.words)
        self.above, self.below = unrouted(self.upper, span), unrouted(self.lower, span)
        self.rows: list[tuple[Row, int]] = [
            (row, height)
            for row in [diagram.numbers] * numbered + diagram.rows
            if (height := max((len(row.cells.get(index, ())) for index in span), default=0))
        ]
        self.bands = [
            band._replace(entities=here)
            for band in diagram.bands
            if (here := [x for x in band.entities if self._part(x.start, x.end)])
        ]
        self.tokens = [x for x in diagram.sentence.multiwords if self._part(x.start, x.end)]
        self.widths = [self._column_width(word) for word in self.words]
        for token in self.tokens:
            self._widen(token.start, token.end, diagram.token_label(token.form))
        for band in self.bands:
            for entity in band.entities:
                self._widen(entity.start, entity.end, band.label(entity))
        centres, width = lay_out(self.widths, [self.above, self.below])
        self.centres = [centre + diagram.margin for centre in centres]
        self.width = width + diagram.margin

    def _part(self, start: int, end: int) -> range:
        """Those of the words `start:end` that are on this line, counted from its start."""
        first = self.span.start
        return range(max(start - first, 0), min(end, self.span.stop) - first)

    def _column_width(self, word: Word) -> float:
        labels = [label for row, _ in self.rows for label in row.cells.get(word.index, ())]
        own = text_width(word.text, WORD_SIZE, word.index in self.diagram.marks.words)
        return max([own, *(text_width(text, TAG_SIZE, pen.bold) for text, pen in labels)])

    def _widen(self, start: int, end: int, label: Label) -> None:
        part, needed = self._part(start, end), text_width(label.text, TAG_SIZE, label.pen.bold)
        for place in part:
            self.widths[place] = max(self.widths[place], needed / len(part))

    def _extent(self, start: int, end: int) -> tuple[float, float]:
        part, centres, widths = self._part(start, end), self.centres, self.widths
        return centres[part[0]] - widths[part[0]] / 2, centres[part[-1]] + widths[part[-1]] / 2

    def figure(self) -> Figure:
        diagram, top = self.diagram, arcs_height(self.above)
        rows = sum(height for _, height in self.rows)
        bands_top = top + WORD_ROW + TAG_ROW * rows
        tokens_top = bands_top + ENTITY_ROW * len(self.bands)
        bottom = tokens_top + TOKEN_ROW * bool(self.tokens)
        far = rows + len(self.bands) + bool(self.tokens) > _NEAR_ROWS
        repeated = bool(diagram.margin and self.below and far)
        bottom += WORD_ROW * repeated
        canvas = Canvas(self.width, bottom + arcs_height(self.below), diagram.mirrored)
        for word, x, column in zip(self.words, self.centres, self.widths, strict=True):
            self._draw_word(canvas, word, x, column, top)
        names, baseline = [], top + WORD_ROW + TAG_SIZE
        for row, height in self.rows:
            names.append((row.name, float(baseline)))
            baseline += TAG_ROW * height
        for place, band in enumerate(self.bands):
            band_top = bands_top + ENTITY_ROW * place + 2
            name = GOLD_NAME if band.marks.gold else Label("entities", FAINT)
            names.append((name, band_top + 12.5))
            for entity in band.entities:
                self._draw_entity(canvas, entity, band, band_top)
        for start, end, form, *_ in self.tokens:
            self._draw_token(canvas, start, end, form, tokens_top)
        if repeated:
            for place in sorted({end for arc in self.below for end in arc.ends}):
                canvas.text(
                    self.centres[place], bottom - 6, self.words[place].text, WORD_SIZE, FAINT
                )
        if self.below:
            names.append((GOLD_NAME._replace(text="gold arcs"), bottom + 14))
        for (text, pen), y in names if diagram.margin else ():
            canvas.text(diagram.margin / 2 - 5, y, text, TAG_SIZE, pen)
        draw_arcs(canvas, self.upper, self.above, self.centres, top, -1)
        draw_arcs(canvas, self.lower, self.below, self.centres, bottom + 2, 1)
        return canvas.figure()

    def _draw_word(self, canvas: Canvas, word: Word, x: float, column: float, top: float) -> None:
        index, marks = word.index, self.diagram.marks
        highlighted = word.id in self.diagram.highlight
        differences = [*filter(None, [marks.words.get(index)]), *difference_lines(index, marks)]
        tip = [*word_tip(word), *differences]
        if self.diagram.enhanced and word.deps:
            tip.append(f"enhanced: {word.deps}")
        names = marks.names(bool(differences), False, highlighted, skips_tag(word, marks))
        with canvas.group(tip, word=word.id, mark=names):
            if highlighted:
                canvas.patch(x, top + 2, column + 6, WORD_ROW - 4, HIGHLIGHT)
            canvas.text(x, top + 18, word.text, WORD_SIZE, marks.pen(index in marks.words))
            baseline = top + WORD_ROW + TAG_SIZE
            for row, height in self.rows:
                for place, (text, pen) in enumerate(row.cells.get(index, ())):
                    canvas.text(x, baseline + TAG_ROW * place, text, TAG_SIZE, pen)
                baseline += TAG_ROW * height

    def _draw_entity(self, canvas: Canvas, entity: Span, band: _Band, top: float) -> None:
        left, right = self._extent(entity.start, entity.end)
        difference, confidence = band.marks.entities.get(entity.start), entity.confidence
        doubtful = confidence is not None and confidence < band.threshold
        names = band.marks.names(
            bool(difference), doubtful, False, band.marks.skips(Layer.ENTITIES)
        )
        tip = [entity.text, f"entity: {entity.type}", confidence_line(confidence), difference]
        text, pen = band.label(entity)
        with canvas.group(tip, entity=f"{entity.start + 1}-{entity.end}", mark=names):
            canvas.patch((left + right) / 2, top, right - left + 6, ENTITY_ROW - 6, BAND, doubtful)
            canvas.text((left + right) / 2, top + 12.5, text, TAG_SIZE, pen)

    def _draw_token(self, canvas: Canvas, start: int, end: int, form: str, top: float) -> None:
        left, right = self._extent(start, end)
        text, pen = self.diagram.token_label(form)
        with canvas.group([f"{form} ({start + 1}-{end})"], token=f"{start + 1}-{end}"):
            corners = (left, 0), (left, 4), (right, 4), (right, 0)
            canvas.line("M" + "L".join(canvas.point(x, top + y) for x, y in corners), pen)
            canvas.text((left + right) / 2, top + 17, text, TAG_SIZE, pen)
