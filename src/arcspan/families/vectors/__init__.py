"""The families `word2vec`, `glove` and `lsa`, which learn word vectors. None needs PyTorch.

model.py, plot.py              `Vectors`, the loaded model of all three, and its plots
scoring.py, word_lists.py      the metrics, and the readers of test sets and lexicons
word2vec.py, glove.py, lsa.py  training by each method
train.py                       the configuration, time limit and export that those share
training_text.py, words.py     the training text as word numbers, and the rules that cut it
"""
