"""From raw text to sentences, tokens and words.

Rules cut a text into `atoms`, and the network in `model` says after which of them tokens and
sentences end. It also reads hints about line breaks (`lines`) and about known words in scripts
without spaces (`unspaced`). Then `multiwords` splits tokens such as "don't" into their words.
"""
