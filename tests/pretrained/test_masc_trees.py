"""The script that rewrites the rest of MASC in the conventions of its first release."""

import runpy
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from arcspan.formats.trees import scan_trees

SCRIPT = Path(__file__).parents[2] / "recipes" / "pretrained" / "masc_trees.py"
masc = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
GO = "(NP (PRP We)) (VP (VBP go))"

RULES = {
    "square brackets": (
        f"(S (CODE <bracket>) {GO} (CODE {{COM:x}}) (CODE <$$bracket>))",
        f"(S (-LRB- -LSB-) {GO} (-RRB- -RSB-))",
    ),
    "characters": (
        "(NP (NP (NNP A$$B) (POS RSQUOs)) (NN cat) (SYM (-NONE- *)))",
        "(NP (NP (NNP A/B) (POS \u2019s)) (NN cat) (NFP *))",
    ),
    "quotes": (
        '(NP (DT a) (" ") (NML (JJ big) (NN cat) (" ")) (NN toy))',
        "(NP (DT a) (`` \") (NML (JJ big) (NN cat)) ('' \") (NN toy))",
    ),
    "lone closing quote": (f'(S {GO} (. .) (" "))', f"(S {GO} (. .) ('' \"))"),
    "speaker": ("(FRAG (REF (NP (NNP ANN))) (: :) (NP (NN Tea)) (. .))", "(NP (NN Tea) (. .))"),
    "link": (f"(S {GO} (, -) (REF (NP (ADD url))))", f"(S {GO})"),
    "tags": (
        "(NP (QP (RB at) (RB least) (NN 4:00)) (FW pm))",
        "(NP (QP (IN at) (JJS least) (CD 4:00)) (NN pm))",
    ),
    "adjective's complement": (
        "(ADJP (ADJP (JJ full)) (PP (IN of) (NP (NN tea))))",
        "(ADJP (JJ full) (PP (IN of) (NP (NN tea))))",
    ),
    "comparison": ("(ADJP (ADJP (JJR older)) (PP (IN than) (NP (PRP me))))",) * 2,
    "noun's complement": (
        f"(NP (NP (NN proof)) (SBAR (-NONE- 0) (S {GO})))",
        f"(NP (NN proof) (SBAR (S {GO})))",
    ),
    "relative clause": (
        f"(NP (NP (NNS days)) (SBAR (WHADVP-1 (-NONE- 0)) (S {GO})))",
        f"(NP (NP (NNS days)) (SBAR (S {GO})))",
    ),
    "partitive": (
        "(NP (NP (QP (CD one) (IN of)) (NNS ours)) (VP (VBN sold)))",
        "(NP (NP (CD one)) (PP (IN of) (NP (NP (NNS ours)) (VP (VBN sold)))))",
    ),
    "date": (
        "(NP (NML (NNP May) (CD 4)) (, ,) (NN 2001))",
        "(NP (NP (NNP May) (CD 4)) (, ,) (NP (CD 2001)))",
    ),
    "price": ("(NP (QP ($ $) (CD 5)))", "(NP ($ $) (CD 5))"),
    "large price": ("(NP ($ $) (QP (CD 5) (CD million)))", "(NP (QP ($ $) (CD 5) (CD million)))"),
    "of course": ("(ADVP (RB Of) (RB course))", "(PP (IN Of) (NP (NN course)))"),
    "make sure": (
        f"(VP (VB Make) (SINV (ADJP (JJ sure)) (SBAR (S {GO}))))",
        f"(S (VP (VB Make) (S (ADJP (JJ sure)) (SBAR (S {GO})))))",
    ),
    "run-on": (f"(UCP (NP (NN Tea)) (, ,) (S {GO}))", f"(S (NP (NN Tea)) (, ,) (S {GO}))"),
    "and then": (
        f"(S (S {GO}) (CONJP (CC and) (RB then)) (S {GO}))",
        f"(S (S {GO}) (CC and) (ADVP (RB then)) (S {GO}))",
    ),
    "bullet": (f"(S (LST (LS -)) {GO})", f"(S (NFP -) {GO})"),
    "repeated node": ("(ADJP (ADJP (JJ red)))", "(ADJP (JJ red))"),
    "phrase in brackets": (
        "(S (NP (NNP Ann) (CODE -LRB-) (PRN (NP (CD 9)))) (CODE -RRB-) (VP (VBD won)))",
        "(S (NP (NP (NNP Ann)) (-LRB- -LRB-) (NP (CD 9)) (-RRB- -RRB-)) (VP (VBD won)))",
    ),
    "clause in brackets": (
        f"(S (CODE -LRB-) (PRN (S {GO})) (CODE -RRB-) {GO})",
        f"(S (PRN (-LRB- -LRB-) (S {GO}) (-RRB- -RRB-)) {GO})",
    ),
    "comma": (
        "(S (INTJ (UH Oh)) (NP (, ,) (PRP we)) (VP (VBP go) (. .)))",
        "(S (INTJ (UH Oh)) (, ,) (NP (PRP we)) (VP (VBP go)) (. .))",
    ),
    "repair": (
        f"(S (EDITED (NP (PRP I))) (: -) {GO})",
        f"(S (EDITED (NP (PRP I)) (: -)) {GO})",
    ),
}
FAULTS = {
    "no words": "(CODE <begin_1>)",
    "too long": f"(NP {'(NN tea) ' * 101})",
    "lost characters": "(NP (NN caf?))",
    "formulas, code and stray labels": "(EQUA (NN x))",
    "tables and markup": "(NP (NN Home) (SYM |) (NN Shop))",
    "no single top phrase": "(NN Tea)",
    "several sentences": f"(S (S {GO}) (. .) (S {GO}))",
    "headers": "(FRAG (NP (NN Subject)) (: :) (NP (NN tea)))",
    "in dev or test data": "(NP (JJ Held) (HYPH -) (NN out))",
    "kept": f"(S {GO})",
    "repeats": f"(S {GO})",
}


def sentences(*trees):
    return scan_trees([f"( {tree})\n" for tree in trees], "trees")


@pytest.mark.parametrize(("given", "wanted"), RULES.values(), ids=RULES)
def test_rule(given, wanted):
    assert masc.convert(*sentences(given)).spelled() == f"(ROOT {wanted})"


def test_each_tree_left_out_is_counted_under_its_cause():
    counts = Counter()
    kept = masc.select(sentences(*FAULTS.values()), {masc.key(["held-out", "."])}, counts)
    assert [root.spelled() for root in kept] == [f"(ROOT (S {GO}))"]
    assert list(counts.items()) == [(cause, 1) for cause in FAULTS]
