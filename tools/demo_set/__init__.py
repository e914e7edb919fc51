"""Writes the demo benchmark. One set of parameters gives a stem, its figures and its key."""
