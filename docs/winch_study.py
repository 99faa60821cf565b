"""What the default fine-tune gains on a user's recordings, and what it costs on other audio."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from headline import Entrant, load

from stapes.evaluation.tables import markdown_table

RECIPES = Path(__file__).resolve().parents[1] / "recipes"


def run(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=sys.stderr)


def winch_table(data: Path, sets: Sequence[str], models: Sequence[str]) -> str:
    labelled = [load(data / "labelled" / name, "labelled") for name in sets]
    others = load(data / "noise") + load(data / "music")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        winch, runs = Path(name, "winch"), Path(name, "runs")
        run(RECIPES / "unmet_noise.py", winch)
        own = load(winch / "test", "labelled")

        def figures(model: str) -> tuple[str, ...]:
            entrant = Entrant(model)
            false = sum(len(entrant.segments(clip)) for clip in others)
            return f"{entrant.auc(own):.3f}", f"{mean(map(entrant.auc, labelled)):.3f}", str(false)

        for model in models:
            options = f"--start={model}", f"--recordings={winch / 'labelled'}", f"--output={runs}"
            run("-m", "stapes", "train", RECIPES / "fine-tune.toml", *options, "--force", "-j1")
            pairs = zip(figures(model), figures(str(runs / "fine-tune.stapes")), strict=True)
            rows.append([f"`{model}`", *(" to ".join(pair) for pair in pairs)])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    header = ["Model", "AUC beside the winch", "Dev AUC", "False segments on `noise` and `music`"]
    return markdown_table(header, rows)
