"""Files for and from gpuhunt, SkyPilot and spreadsheets."""
