"""Build the training audio that comes from Debian's games: animals, cries, ambience and music.

apt-get install 0ad-data flare-game megaglest-data redeclipse-data
python recipes/game_audio.py FOLDER
"""

import hashlib
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from extra_audio import RATE, SHARE, save

from stapes.audio import read_mono
from stapes.errors import StapesError

EXCERPT = 15 * RATE
CREATURES = "cow|pig|sheep|chicken|bull|elephant|dragon|evil_dragon|thunderbird"
# Patterns on a file's path. They leave out the characters' spoken lines.
NOISE = {
    "0ad": r"audio/(actor|ambient|attack/(destruction|fire|siege)|interface|resource)/",
    "flare": r"soundfx/(enemies/|environment/|powers/|\w*male_)",
    "megaglest": rf"tilesets/|_die\d*\.|/({CREATURES})(/sounds/|_\w+\.)",
    "redeclipse": r"sounds/(ambience|player|sfx)/",
}


def convert(game: str, root: Path, folder: Path) -> None:
    """Up to two excerpts of each distinct sound and piece of music."""
    seen = set()
    for path in sorted([*root.rglob("*.ogg"), *root.rglob("*.wav")]):
        name = path.relative_to(root).as_posix()
        kind = "music" if "/music/" in name else "noise"
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        if digest in seen or not (kind == "music" or re.search(NOISE[game], name)):
            continue
        seen.add(digest)
        try:
            samples = read_mono(path)
        except StapesError as error:
            print(f"left out: {error}", file=sys.stderr)
            continue
        spare = len(samples) - EXCERPT
        starts = np.linspace(0, spare, 4)[1:3].astype(int) if spare > 3 * EXCERPT else [0]
        for take, start in zip("AB", starts, strict=False):
            # The last part of the name says which clips are held out together.
            stem = re.sub(r"[-_]?\d+$", "", path.stem)
            target = folder / kind / game / digest[:8] / f"{stem}-{take}.opus"
            save(target, samples[start : start + EXCERPT])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for game in NOISE:
        with tempfile.TemporaryDirectory() as scratch:
            root = SHARE / "games" / game
            if game == "0ad":
                with zipfile.ZipFile(root / "mods/public/public.zip") as archive:
                    names = [name for name in archive.namelist() if name.startswith("audio/")]
                    archive.extractall(scratch, names)
                root = Path(scratch)
            convert(game, root, Path(sys.argv[1]))
