"""Writing to a store: a run from poll to commit, the schedule, and upkeep."""
