"""From raw text to sentences, tokens and words.

Rules cut a text into `atoms`, and the network in `model` says after which of them tokens and
sentences end. It also reads hints about line breaks (`lines`) and about known words. For a
language without spaces, those are the `hints` of a `lexicon`, which is spelt in `symbols`; any
other tokenizer has the simpler ones of `unspaced`. Known forms in `lists` overrule the network.
Then `multiwords` splits tokens such as "don't" into their words.
"""
