"""How the shipped models and their corpus are made."""
