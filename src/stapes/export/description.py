"""The JSON file that tells a program how to drive an export."""

import json
from collections.abc import Mapping

from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE

FORMAT_VERSION = 1


def describe(model: Model, target: str, details: Mapping[str, object]) -> bytes:
    """Return the fields that all exports share, followed by ``details``."""
    fields = {
        "format_version": FORMAT_VERSION,
        "format": target,
        "model": model.name,
        "family": model.family,
        "frontend": model.frontend.name,
        "parameters": model.parameters,
        "sample_rate": SAMPLE_RATE,
        "step_samples": model.step_samples,
        **details,
    }
    return (json.dumps(fields, indent=2) + "\n").encode()
