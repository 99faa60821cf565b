"""Voice activity detection on one integer C engine."""
