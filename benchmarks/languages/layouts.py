"""A treebank's paragraphs as people type them: wrapped, or with headings and lists."""

from __future__ import annotations

from unicodedata import east_asian_width

from benchmarks.pretrained.ordinary_english import COLUMNS, Blocks, wrapped

SECTION_PARAGRAPHS = 3


def _columns(character: str) -> int:
    return 2 if east_asian_width(character) in ("W", "F") else 1


def wrapped_at_spaces(text: str) -> str:
    """Wide characters, such as Korean ones, are padded so that they count as two columns."""
    return wrapped("".join(x.ljust(_columns(x), "\0") for x in text)).replace("\0", "")


def wrapped_anywhere(text: str) -> str:
    """Each line ends at the last character that fits, also inside a word or a number."""
    lines, used = [""], 0
    for character in text:
        used += _columns(character)
        if used > COLUMNS:
            lines.append("")
            used = _columns(character)
        lines[-1] += character
    return "\n".join(line.strip() for line in lines)


def _without_stop(sentence: str) -> str:
    return sentence.rstrip(".。 ") or sentence


def with_headings_and_lists(paragraphs: Blocks, markers: bool) -> Blocks:
    """Sections of three paragraphs, of which the second becomes a list of its sentences.

    A section's shortest sentence moves to its top as the heading. Lists are numbered and bulleted
    in turn, if there are `markers`. Headings and the items of bulleted lists lose their full stops.
    """
    blocks: Blocks = []
    for number, start in enumerate(range(0, len(paragraphs), SECTION_PARAGRAPHS)):
        section = [list(each) for each in paragraphs[start : start + SECTION_PARAGRAPHS]]
        heading = min((sentence for each in section for sentence in each), key=len)
        next(each for each in section if heading in each).remove(heading)
        blocks.append([_without_stop(heading)])
        for place, paragraph in enumerate(section):
            if place != 1:
                blocks.append(paragraph)
            elif number % 2:
                blocks += [["- " * markers + _without_stop(item)] for item in paragraph]
            else:
                blocks += [[f"{x}. " * markers + item] for x, item in enumerate(paragraph, 1)]
    return list(filter(None, blocks))
