"""`recursive`: a constituency parser whose network gives each phrase a vector.

network.py   the paper's equations, and the way from words to labelled binary trees
search.py    the compiled searches for the best tree: greedy, and in a chart
parser.py    the loaded model, which also finds similar phrases
train.py     the configuration and the objectives
stored.py    the model's entries in `model.json`, and its word vectors
"""
