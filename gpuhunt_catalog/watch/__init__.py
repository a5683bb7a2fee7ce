"""Telling people when offers arrive, and the operator when a provider is in trouble."""
