"""File readers and model files."""
