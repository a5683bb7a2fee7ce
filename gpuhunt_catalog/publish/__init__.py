"""This package writes to a store. It commits polls, runs the schedule, and checks and repairs the files."""
