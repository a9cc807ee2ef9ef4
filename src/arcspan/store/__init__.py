"""Model folders and weights, finding a model by name, and the table of families."""
