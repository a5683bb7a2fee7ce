"""From a requirement to a launch. Nothing here creates or rents anything."""
