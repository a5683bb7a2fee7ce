"""Offers, their stored form, GPU names and places. Nothing here does I/O."""
