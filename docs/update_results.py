"""Measure the shipped models again, and rewrite the tables in results.md.

python docs/update_results.py accuracy DATA [--peer-scores FOLDER]
python docs/update_results.py speed
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).with_name("results.md")
PEERS = ("silero", "ten-vad", "earshot", "silero-cold", "pulsevad", "webrtc")


def stapes(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "stapes", *arguments, "--markdown"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{PAGE.name} is unchanged")
    return done.stdout


def accuracy(data: Path, peer_scores: Path | None) -> str:
    sets = [
        *(data / "labelled" / name for name in ("ten", "ten_noisy", "ami")),
        *(f"--no-speech={data / name}" for name in ("noise", "music", "singing")),
        *(f"--words={data / 'words'}", "--sweep"),
    ]
    peers = [f"--peer={peer}" for peer in PEERS]
    if peer_scores:
        if not (peer_scores / "truth.csv").exists():
            stapes("evaluate", *sets, *peers, "--predictions", peer_scores)
        peers = [f"--scores={peer_scores / peer}.csv" for peer in PEERS]
    return stapes("evaluate", *sets, "--model=all", *peers)


def replace_section(name: str, tables: str) -> None:
    section = re.compile(rf"(<!-- {name} -->\n).*(<!-- /{name} -->)", re.DOTALL)
    page, count = section.subn(
        lambda found: f"{found[1]}\n{tables}\n{found[2]}", PAGE.read_text(encoding="utf-8")
    )
    if not count:
        sys.exit(f"{PAGE.name} has no '{name}' markers")
    PAGE.write_text(page, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    sections = parser.add_subparsers(dest="section", required=True)
    sections.add_parser("speed")
    options = sections.add_parser("accuracy")
    options.add_argument("data", type=Path, help="the folder of sets that results.md describes")
    options.add_argument("--peer-scores", type=Path, help="keep the peers' scores here, for reuse")
    chosen = parser.parse_args()
    if chosen.section == "accuracy":
        tables = accuracy(chosen.data, chosen.peer_scores)
    else:
        tables = stapes("bench", "--model=all", f"--audio={PAGE.parents[1] / 'examples/talk.mp3'}")
    replace_section(chosen.section, tables)


if __name__ == "__main__":
    main()
