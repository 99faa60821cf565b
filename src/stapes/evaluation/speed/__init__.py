"""Timing detectors side by side."""
