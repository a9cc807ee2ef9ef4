"""The encoder-decoder, as a constituency parser (`seq2seq`) and as a translator (`translation`).

network.py                               the encoder-decoder, with the papers' equations
search.py                                beam search, under rules for which symbol may come next
parser.py, translation.py                each family's use of them, and its loaded model
train_parser.py, train_translation.py    each family's configuration and training
task.py                                  the batches and the loss of both
linearised.py                            trees as sequences of symbols
pairs.py                                 parallel text and its subwords
stored.py                                the models' entries in `model.json`, and word vectors
"""
