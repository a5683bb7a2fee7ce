"""What changed between polls. Pure functions on columns; time is an argument."""
