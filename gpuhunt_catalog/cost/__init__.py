"""What a job costs: pure functions of its needs, and of prices and their rules."""
