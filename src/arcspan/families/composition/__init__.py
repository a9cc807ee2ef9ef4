"""The `sentiment` and `factoid` families, whose networks compose word vectors along a parse.

sentiment.py        the network, its scores and the loaded model
compositions.py     the plain, tensor, deep and Tree-LSTM compositions
sentiment_trees.py  binary trees, from a treebank or from a parser
factoid.py          the two scorers together, their accuracy and the loaded model
answering.py        the two scorers of answers
dependency_tree.py  the dependency-tree network and its ranking loss
questions.py        reading and parsing questions
model.py, words.py  what both loaded models hold: a parser and word vectors
train*.py           configuration and training; `train.py` is shared
"""
