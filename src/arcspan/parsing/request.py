"""What one call of a parser asks for beyond a plain parse."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Literal, NamedTuple, cast, get_args

from arcspan.document import DataError, Document, UsageError
from arcspan.document.columns import KEEPABLE_COLUMNS
from arcspan.document.errors import excerpt

LineBreaks = Literal["auto", "space", "sentence"]  # what a single one means in raw text
_MODES = get_args(LineBreaks)
KEEPABLE = (*KEEPABLE_COLUMNS, "constituency")
MAX_BEST = 100
MAX_RANKED_WORDS = 100_000  # in all the parses of one sentence


def check_line_breaks(mode: str) -> LineBreaks:
    if mode not in _MODES:
        modes = ", ".join(_MODES)
        raise UsageError(f"line breaks cannot be read as {mode!r}; choose from {modes}")
    return cast("LineBreaks", mode)


class Request(NamedTuple):
    """The options of `Parser.pipe`, checked."""

    keep: frozenset[str] = frozenset()
    best: int = 1
    line_breaks: LineBreaks = "auto"
    enhanced: bool = False

    @property
    def plain(self) -> bool:
        """Whether it asks for one parse, with nothing kept."""
        return not self.keep and self.best == 1

    @classmethod
    def of(
        cls,
        keep: str | Iterable[str] = (),
        best: int = 1,
        line_breaks: str = "auto",
        enhanced: bool = False,
    ) -> Request:
        """Check a user's arguments. A string holds names, in any case, between commas."""
        if enhanced not in (False, True):
            raise UsageError(f"enhanced must be True or False, not {enhanced!r}")
        if type(best) is int and best == 1 and type(keep) is tuple and not keep:
            return cls(line_breaks=check_line_breaks(line_breaks), enhanced=bool(enhanced))
        if isinstance(best, bool) or not isinstance(best, Integral) or not 1 <= best <= MAX_BEST:
            raise UsageError(f"best must be a whole number from 1 to {MAX_BEST}, not {best!r}")
        items = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
        names = [name.strip() for item in items for name in str(item).split(",")]
        for name in names:
            if name and name.lower() not in KEEPABLE:
                always = name.lower() in ("id", "form", "misc")
                cause = "is always kept" if always else "is not a column that can be kept"
                raise UsageError(f"{name!r} {cause}; choose from {', '.join(KEEPABLE)}")
        kept = frozenset(name.lower() for name in names if name)
        return cls(kept, int(best), check_line_breaks(line_breaks), bool(enhanced))

    def check(self, document: Document) -> None:
        """Refuse a sentence that is too long for so many parses."""
        for sentence in document.sentences if self.best > 1 else ():
            if len(sentence) * self.best > MAX_RANKED_WORDS:
                cause = (
                    f"the sentence {excerpt(sentence.text)} has {len(sentence):,} words, too many "
                    f"for {self.best} parses: words times parses may be {MAX_RANKED_WORDS:,} at "
                    f"most, so ask for the best {max(MAX_RANKED_WORDS // len(sentence), 1)}"
                )
                raise DataError(cause, document.source, sentence.line)
