"""Scoring any voice activity detector against labelled audio, and timing it."""
