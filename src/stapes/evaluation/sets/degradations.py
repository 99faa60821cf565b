"""Moved."""

from stapes.degradations import SWEEP, Samples, gain, pink_noise, through_mu_law

__all__ = ["SWEEP", "Samples", "gain", "pink_noise", "through_mu_law"]
