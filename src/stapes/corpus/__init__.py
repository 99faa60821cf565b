"""Listing corpora, labelling speech, and mixing scenes."""
