"""The model families, a folder each. `store/families.py` has the table that names them."""
