"""Drop-in replacements for ``silero_vad``, ``webrtcvad``, and voice agents' own detectors."""
