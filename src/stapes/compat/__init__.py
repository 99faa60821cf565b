"""Drop-in replacements for the ``silero_vad`` and ``webrtcvad`` packages."""
