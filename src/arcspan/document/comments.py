"""What files hold of a sentence as comments: its tree, `pieced`, the rank and the scores."""

from __future__ import annotations

from math import isfinite

from arcspan.document.sentence import FieldComment, Sentence, comment_key

TREE_KEY = "constituency"
TREE_CONFIDENCE_KEY = "constituency_confidence"
DEPENDENCY_CONFIDENCE_KEY = "dependency_confidence"
TREE_KEYS = frozenset({TREE_KEY, TREE_CONFIDENCE_KEY, DEPENDENCY_CONFIDENCE_KEY})
_RANKING = ("rank", "score", "dependency_score", "constituency_score")  # in the order of writing


def with_comment(comments: list[str], key: str, value: str | None) -> list[str]:
    """Put `# key = value` where the key stood, or last; None removes it."""
    if key not in "".join(comments):
        return comments if value is None else [*comments, f"# {key} = {value}"]
    keys = list(map(comment_key, comments))
    others = [comment for comment, name in zip(comments, keys, strict=True) if name != key]
    if value is not None:
        others.insert(keys.index(key) if key in keys else len(others), f"# {key} = {value}")
    return others


def _value(line: str) -> float | None:
    """What a comment gives the field that it names; None if that is no possible value."""
    key, text = comment_key(line), line.partition("=")[2].strip()
    if key == "pieced":
        return text == "yes"
    try:
        if key == "rank":
            return int(text) if 0 < int(text) < 10**9 else None
        return float(text) if isfinite(float(text)) else None
    except ValueError:
        return None


def _spelled(key: str, value: float | None) -> list[str]:
    if value is None:
        return []
    return [f"# {key} = " + {"pieced": "yes", "rank": str(value)}.get(key, f"{value:.4f}")]


def _field_places(lines: list[str]) -> set[int]:
    """The indices of the comments that state fields.

    A user may have a `rank` or a `score` too. So these count only beside the score of a tree, and
    only the last of each.
    """
    keys = list(map(comment_key, lines))
    last = {key: place for place, key in enumerate(keys) if key in _RANKING}
    scored = "dependency_score" in last or "constituency_score" in last
    ranked = scored and "rank" in last and _value(lines[last["rank"]])
    places = set(last.values() if ranked else ())
    if "pieced" in keys and _value(lines[keys.index("pieced")]):
        places.add(keys.index("pieced"))
    return places


def read_comments(sentence: Sentence, lines: list[str]) -> None:
    """Give a new sentence its comment lines: some set its fields, and the rest are `comments`."""
    sentence.comments, text = lines, "".join(lines)
    if "_score" not in text and "pieced" not in text:
        return
    places = _field_places(lines)
    sentence.comments = [line for place, line in enumerate(lines) if place not in places]
    for count, place in enumerate(sorted(places)):
        below = len(sentence.comments) - (place - count)
        sentence.field_comments += (FieldComment(lines[place], below),)
        setattr(sentence, comment_key(lines[place]), _value(lines[place]))


def comment_lines(sentence: Sentence) -> list[str]:
    """The comment lines of a sentence in a file: its `comments`, and those that state its fields.

    A line that was read keeps its place, and its spelling unless the field has changed.
    """
    if sentence.rank is None and not sentence.pieced:
        return sentence.comments
    values: dict[str, float | None] = {"pieced": True} if sentence.pieced else {}
    if sentence.rank is not None:
        values |= {key: getattr(sentence, key) for key in _RANKING}
    lines = list(sentence.comments)
    for line, below in sentence.field_comments:
        if (key := comment_key(line)) in values:
            value, place = values.pop(key), len(lines) - min(below, len(sentence.comments))
            lines[place:place] = [line] if _value(line) == value else _spelled(key, value)
    return lines + [line for key, value in values.items() for line in _spelled(key, value)]
