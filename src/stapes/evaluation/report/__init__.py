"""Figures as tables, JSON and a web page."""
