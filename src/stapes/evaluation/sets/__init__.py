"""The audio that detectors are judged on, and its truth."""
