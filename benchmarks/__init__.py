"""Every published figure. ``python -m benchmarks`` measures them again: see README.md here."""
