"""The parts of variations.py, which rewrites parsed English into other kinds of text."""
