"""Filters and their syntax, the engine, and the explanation of a result."""
