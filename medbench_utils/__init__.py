"""Loaders, model access and scorers behind the medbench notebooks."""

__version__ = "0.1.0"
