"""Compile every kernel that the shipped models use, so that no later run has to.

Run it as the owner of the installation: the code is then cached beside arcspan's source, where
every user can read it.
"""

import arcspan
from arcspan.store.packages import LANGUAGES_PACKAGE, installed_models

MODELS = ("en-fast", "en-accurate", "en-greedy")
COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel")
TEXT = """\
A Heading
The cold wind subsided, and we didn't stay. A hearing is scheduled on the issue today.

if (x) { y = f(a, b); } else return the of and to -1; who what is is
"""
LONG_SENTENCE = "the owl saw a baker and " * 40  # long enough to be parsed in pieces

for model in MODELS:
    nlp = arcspan.load(model)
    for text in (TEXT, LONG_SENTENCE):
        parsed = nlp(text)
        nlp(text, best=3)
        for sentence in parsed.sentences:  # leave every other arc for the parser to fill in
            for word in sentence.words[::2]:
                word.head = word.deprel = None
        nlp(parsed, keep=COLUMNS)
        nlp(parsed, keep=COLUMNS, best=3)
arcspan.load("en-greedy", beam=4)(TEXT)
for named in installed_models()[0]:
    if named.package == LANGUAGES_PACKAGE:
        arcspan.load(named.full_name)(TEXT + "北风停了。風がやんだ。 바람이 그쳤다.")
