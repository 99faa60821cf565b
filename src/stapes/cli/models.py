"""``stapes models``"""

import json

from stapes.cli.parser import Option, Section
from stapes.escaping import printable
from stapes.model import DEFAULT_MODEL, load_model, shipped_models
from stapes.model_file.layers import SAMPLE_RATE

SECTIONS = (
    Section(
        "Options",
        [
            Option(
                "models",
                metavar="MODEL",
                nargs="*",
                default=[],
                help="Names or model files. Default: all shipped.",
            ),
            Option("--json", dest="as_json", help="Print a list of objects."),
        ],
    ),
)

_HEADINGS = {
    "frontend": "frontend",
    "parameters": "parameters",
    "bytes": "file bytes",
    "state_bytes": "RAM bytes",
    "step_ms": "step ms",
    "settled_ms": "settled ms",
    "second_look_ms": "look ms",
    "min_evidence": "evidence",
    "macs_per_step": "MACs/step",
    "macs_per_second": "MACs/s",
}


def _facts(choice: str) -> dict[str, object]:
    model = load_model(choice)
    step_ms = model.step_samples * 1000 / SAMPLE_RATE
    return {
        "name": model.name,
        "family": model.family,
        "frontend": model.frontend.name,
        "causal": model.causal,
        "default": choice == DEFAULT_MODEL,
        "parameters": model.parameters,
        "bytes": len(model.data),
        "state_bytes": model.state_bytes,
        "step_ms": step_ms,
        "settled_ms": model.settled_steps * step_ms,
        "second_look_ms": model.second_look_steps * step_ms,
        "second_look_weight": model.second_look_weight,
        "min_evidence": model.min_evidence,
        "macs_per_step": model.macs_per_step,
        "macs_per_second": round(model.macs_per_step * SAMPLE_RATE / model.step_samples),
    }


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return format(value, ",g" if isinstance(value, float) else ",")
    return printable(str(value))


def command(*, models: list[str], as_json: bool) -> None:
    """List the models with their parameters, bytes and multiply-adds."""
    records = [_facts(choice) for choice in models or shipped_models()]
    if as_json:
        print(json.dumps(records, indent=2))
        return
    rows = [["name", *_HEADINGS.values()]]
    rows += ([_cell(record[key]) for key in ("name", *_HEADINGS)] for record in records)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print(f"\nThe default is {DEFAULT_MODEL}. MACs are the network's multiply-adds.")
    print("Segments come from the settled output, which follows the live one by 'settled ms'.")
    print("A doubtful sound gets a second look, 'look ms' after it; 0 is none.")
    print("'evidence' is the model's default for --min-evidence.")
