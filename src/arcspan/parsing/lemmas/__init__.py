"""Lemmas. A network or a table predicts edit `rules`, and a lexicon has the last word.

stems        a pipeline's lexicon as it is stored; `counting` makes it from treebanks
analyser     finds a lemma in that lexicon, or weighs the candidates for an unlisted form
spelling     a treebank's letter case, and whether it joins morphemes
compounds    where an unknown compound's morphemes meet
inflections  lists of forms from outside the treebank
lexicon      a plain table of lemmas, for `lemmas.json` and for transition-based parsers
"""
