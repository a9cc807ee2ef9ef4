"""Sizes at which input is cut or refused. docs/reference/formats.md lists them for users."""

PART_CHARACTERS = 100_000  # a longer document is read in parts
DOCUMENT_COST = 100  # characters added to each document's length when a batch is filled
SENTENCE_CHARACTERS = 10_000_000  # one CoNLL-U sentence, one tree, or one line that is a sentence
RECORD_CHARACTERS = 100_000_000  # one line of JSON Lines
TREE_DEPTH = 100_000
RECORD_DEPTH = 100
REMEMBERED_IDS = 200_000  # `validate` finds a repeated sent_id within each run of this many
