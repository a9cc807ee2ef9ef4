"""Lemmas: edit `rules`, which a treebank's `lexicon` and lists of `inflections` overrule."""
