"""The store: where versions live, and how they are swapped in and read back."""
