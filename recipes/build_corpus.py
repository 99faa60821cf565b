"""Build the corpus that the streaming models learn from, out of the manifest in ``corpus/``.

    python recipes/build_corpus.py FOLDER

It needs git, and apt-get with Debian 12's package lists. It downloads about 11 GB into
``FOLDER/downloads``, and writes 16 kHz WAV files to a folder for each use.
Run it again after an interruption, and it goes on. corpus/README.md describes the manifest.
"""

import argparse
import csv
import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from stapes.audio import mix_to_mono, read_blocks
from stapes.audio.writing import wav_bytes
from stapes.corpus.workers import run_all
from stapes.errors import StapesError, describe
from stapes.files import write_file
from stapes.model_file.layers import SAMPLE_RATE

LONGEST_SECONDS = {"speech": 30, "wordless": 8, "noise": 90, "music": 45, "rooms": 3}
LISTED = ("path", "speaker", "language", "category", "licence", "credit")

Row = dict[str, str]
Reader = Callable[[str], bytes]


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def call(*command: str | Path, folder: Path) -> bytes:
    done = subprocess.run(command, cwd=folder, capture_output=True)
    if done.returncode:
        raise StapesError(f"{command[0]} {command[1]}: {done.stderr.decode(errors='replace')}")
    return done.stdout


def download(origin: Row, downloads: Path) -> Path:
    """A repository that holds the commit, or an unpacked package. Either appears only whole."""
    target = downloads / origin["origin"]
    if target.exists():
        return target
    with tempfile.TemporaryDirectory(dir=downloads) as name:
        work = Path(name).resolve()
        if origin["kind"] == "git":
            call("git", "init", "--bare", "whole", folder=work)
            fetch = "fetch", "--depth=1", "--", origin["address"], origin["version"]
            call("git", *fetch, folder=work / "whole")
        else:
            call("apt-get", "download", f"{origin['address']}={origin['version']}", folder=work)
            call("dpkg-deb", "-x", next(work.glob("*.deb")), "whole", folder=work)
        shutil.move(work / "whole", target)
    return target


def read_blob(git: "subprocess.Popen[bytes]", commit: str, path: str) -> bytes:
    assert git.stdin and git.stdout
    git.stdin.write(f"{commit}:{path}\n".encode())
    git.stdin.flush()
    size = git.stdout.readline().strip().rpartition(b" ")[2]
    if not size.isdigit():
        raise StapesError(f"commit {commit} has no such file")
    return git.stdout.read(int(size) + 1)[:-1]


@contextmanager
def opened(origin: Row, downloads: Path) -> Iterator[Reader]:
    """Gives the function that reads one of the origin's files by its path."""
    folder = download(origin, downloads)
    if origin["kind"] == "git":
        command, pipe = ["git", "cat-file", "--batch"], subprocess.PIPE
        with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe) as git:
            yield partial(read_blob, git, origin["version"])
    elif origin["archive"]:
        with zipfile.ZipFile(folder / origin["archive"]) as archive:
            yield archive.read
    else:
        yield lambda path: (folder / path).read_bytes()


def excerpt(clip: Row, read: Reader) -> NDArray[np.float32]:
    """The clip's pieces joined, up to its use's length, with no digital silence at the end."""
    pieces = (io.BytesIO(read(piece)) for piece in clip["path"].split("|"))
    blocks, room = [], LONGEST_SECONDS[clip["use"]] * SAMPLE_RATE
    for block in chain.from_iterable(read_blocks(piece) for piece in pieces):
        blocks.append(block[:room])
        if not (room := room - len(blocks[-1])):
            break
    audio = np.concatenate(blocks)
    return np.trim_zeros(audio[:, 0] if clip["use"] == "rooms" else mix_to_mono(audio), "b")


def wav_file(audio: NDArray[np.float32]) -> bytes:
    peak = np.abs(audio).max(initial=1e-6)
    return wav_bytes(np.rint(audio * (23_000 / peak)).astype(np.int16))


def file_name(clip: Row) -> str:
    """The original's name ends it, so that numbered takes of a sound are held out together."""
    path = PurePosixPath(clip["path"].split("|")[0])
    return (clip["name"] or f"{path.parent.name}/{path.stem}".lstrip("/")) + ".wav"


def convert(folder: Path, job: tuple[Row, list[Row]]) -> None:
    origin, clips = job
    with opened(origin, folder / "downloads") as read:
        for clip in clips:
            try:
                audio = excerpt(clip, read)
            except (StapesError, KeyError) as error:
                raise StapesError(f"{origin['origin']}: {clip['path']}: {error}") from error
            write_file(place(folder, clip), wav_file(audio), force=True)


def place(folder: Path, clip: Row) -> Path:
    return folder / clip["use"] / clip["set"] / file_name(clip)


def build(manifest: Path, folder: Path, jobs: int = 1) -> None:
    origins = {row["origin"]: row for row in read_rows(manifest / "origins.csv")}
    missing, listings = defaultdict(list), defaultdict(list)
    for clip in read_rows(manifest / "clips.csv"):
        origin = origins[clip["origin"]]
        if not place(folder, clip).exists():
            missing[clip["origin"]].append(clip)
        credit = {key: clip[key] or origin[key] for key in ("licence", "credit")}
        listed = clip | credit | {"path": file_name(clip)}
        listings[folder / clip["use"] / clip["set"]].append([listed[key] for key in LISTED])
    (folder / "downloads").mkdir(parents=True, exist_ok=True)
    todo = [(origins[name], clips) for name, clips in missing.items()]
    run_all(partial(convert, folder), todo, jobs, "Building the corpus")
    for part, rows in listings.items():
        text = io.StringIO()
        csv.writer(text).writerows([LISTED, *rows])
        write_file(part / "clips.csv", text.getvalue(), force=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--manifest", type=Path, default=Path(__file__).with_name("corpus"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    try:
        build(arguments.manifest, arguments.folder, arguments.jobs)
    except (StapesError, OSError) as error:
        sys.exit(describe(error))
