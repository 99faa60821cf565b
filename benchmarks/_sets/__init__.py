"""The test sets: what they are called, and how they are fetched, derived and read."""

LABELLED = ("ten", "ten_noisy", "ten_far", "ten_codecs", "ami")
NO_SPEECH = ("noise", "music", "vocal")
