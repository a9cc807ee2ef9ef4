"""Constituency parsers over a counted grammar: `pcfg`, and `cvg`, which reranks its trees.

pcfg.py, cvg.py               each model's equations, and its parser
train_pcfg.py, train_cvg.py   each model's configuration and training
stored.py                     the entries of a `cvg` in `model.json`, and its word vectors
annotation.py                 from a treebank to the counts of a binary grammar
grammar.py                    from those counts to probabilities, and to a sentence's best trees
emissions.py                  the probability of a word given a tag
chart.py, derivations.py      the Viterbi chart, and the K best derivations in it
"""
