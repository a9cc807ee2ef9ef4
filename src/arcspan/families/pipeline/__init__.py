"""The `pipeline` family: a tokenizer, then one encoder for tags, lemmas, arcs and spans.

parser.py, stored.py        the loaded model, and what its folder holds
annotator.py                encodes sentences, and runs each head on them
heads/                      a module for each output
cells.py, transformer.py    encoders beside the usual one, which is `parsing/bilstm.py`
bert.py, bert_loops.py      the transformers that have BERT's layers, which need no stored graph
operators.py                ONNX Runtime's sessions
device.py                   an encoder in PyTorch, for a GPU and for training
joint.py, agreement.py      decode tags, arcs and spans together, under the rules
proposals.py                the K best trees, and trees around the user's arcs
confidence.py               calibrated probabilities
embeddings.py               the vectors of words, tags and labels
training/                   the PyTorch network, its loss, its stages and its export
"""
