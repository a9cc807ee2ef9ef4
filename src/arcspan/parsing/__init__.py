"""What all parsers share: the interface, tokenizer, lemmas, constraints and long sentences."""
