"""Training a pipeline, in PyTorch."""
