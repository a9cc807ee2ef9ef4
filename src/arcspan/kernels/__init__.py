"""Compilation, integer matrix products, and the ragged arrays that compiled code works on."""
