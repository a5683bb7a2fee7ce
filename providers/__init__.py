"""One folder for each cloud. The core finds them through entry points, never by name."""
