"""The English words that the rules know.

A relation takes only the words that the official validator allows with it.
"""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREPOSITIONS = _words(
    """
    a_la aboard about above according_to across after against along along_with alongside amid amidst
    among amongst around as as_for as_in as_of as_opposed_to as_to aside astride at atop because_of
    before behind below beneath beside besides between beyond but by circa concerning despite down
    due_to during except except_for excluding following for from given in in_between in_case_of
    including inside instead_of into like minus near next_to notwithstanding of off off_of on
    on_board onto opposite out out_of outside over past per post prior_to re regarding round save
    since than through throughout till to toward towards under underneath unlike until unto up up_to
    upon versus via with within without
    """
)
_IN_ANY_CLAUSE = _words(
    """
    about after against along_with although as as_if as_to at before behind between beyond but by
    for from if in inside instead_of into like of on once over prior_to since so such_as than that
    though to toward towards under until upon when where whether with
    """
)
_IN_ADVERBIAL_CLAUSE = _words(
    """
    albeit as_for as_opposed_to as_though as_well_as because besides by cause despite due_to during
    except except_for given in_case in_order in_that lest provided rather_than so_as_to so_that
    through till unless versus whereas while whilst without
    """
)
_CONJUNCTIONS = _words(
    """
    and and_or as_well_as but et for let_alone minus nor not not_to_mention or plus rather_than so
    yet
    """
)
MARKERS = {
    "nmod": _PREPOSITIONS | {"such_as"},
    "obl": _PREPOSITIONS | {"rather_than"},
    "acl": _IN_ANY_CLAUSE - {"by"} | {"concerning", "including", "regarding"},
    "advcl": _IN_ANY_CLAUSE | _IN_ADVERBIAL_CLAUSE,
    "conj": _CONJUNCTIONS,
}
SPELLINGS = {
    **dict.fromkeys(["vs", "vs.", "v", "v."], "versus"),
    **dict.fromkeys(["w", "w/"], "with"),
    **dict.fromkeys(["w/o", "w/out"], "without"),
    **dict.fromkeys(["n", "'n", "'n'"], "and"),
    **dict.fromkeys(["til", "'til"], "till"),
    **dict.fromkeys(["cos", "coz", "cuz", "b/c", "bc"], "because"),
    **{"and/or": "and_or", "thru": "through", "tho": "though"},
}

RELATIVE_PRONOUNS = _words("who whom whose which")
RELATIVE_ADVERBS = _words("where when why whereby wherein whereupon")
# These head a free relative, as in "what she said", where they are their own antecedent.
FREE_PRONOUNS = _words("what whatever who whoever whom whomever whichever")
# A relative clause without a pronoun modifies these as an oblique: "the day we met".
ADVERBIAL_NOUNS = _words(
    """
    way ways time times reason reasons day days night morning evening week weeks month months year
    years moment minute second instant hour date
    """
)
# Their subject, not their object, is the subject of an infinitive: "she promised him to come".
SUBJECT_CONTROL = _words("promise promises promised promising")

# Function words and pronouns, by which a sentence is known to be English.
FUNCTION_WORDS = frozenset().union(
    *MARKERS.values(),
    SPELLINGS,
    RELATIVE_PRONOUNS,
    FREE_PRONOUNS,
    _words(
        """
        the an this these those some any all each every another both either neither such be am is
        are was were been being have has had having do does did get got will would shall should can
        could may might must ca wo 's 'm 're 've 'd 'll ’s ’m ’re ’ve ’d ’ll s m r me my mine you
        your yours u ur ya he him his she her hers it its we us our ours they them their theirs
        there one
        """
    ),
)
# These are also common function words of other languages, so they tell nothing.
SHARED_WORDS = _words("a as at et for i in no over per til till under via")
