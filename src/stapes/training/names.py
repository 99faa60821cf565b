"""The names under which a stage's checkpoint and result are kept.

A name changes with everything that the stage reads, and with nothing else. So a setting counts only
if it differs from its default, and adding one to the program restarts nobody's run.
"""

import hashlib
import json
from typing import Any

from pydantic import BaseModel

_ALWAYS_COUNTED = frozenset(
    key
    for keys in (
        "kind steps epochs batch optimiser learning_rate weight_decay cycles average_share targets",
        "label_smoothing negative_weight onset_weight hard_negative_weight hard_negative_share",
        "teacher teacher_weight temperature budget ratios search trials storage training",
        "context_ms bits clipped_share angle margin repel_weight task_weight false_alarms",
        "threshold max_raise",
    )
    for key in keys.split()
)
"""The settings of checkpoint format 1, whose stored names count them all. Never add to them."""


def _counted(table: BaseModel, ignored: tuple[str, ...]) -> dict[str, Any]:
    plain = table.model_dump(mode="json")
    return {
        key: _counted(value, ignored) if isinstance(value, BaseModel) else plain[key]
        for key, value in table
        if key not in ignored
        and (key in _ALWAYS_COUNTED or value != type(table).model_fields[key].default)
    }


def stage_name(inputs: list[Any], stage: BaseModel, ignored: tuple[str, ...] = ()) -> str:
    """``inputs`` holds digests of what the stage reads. ``ignored`` settings do not count."""
    text = json.dumps([1, inputs, _counted(stage, ignored)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
