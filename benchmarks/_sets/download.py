"""Some files of a public repository at a pinned commit, and none of its other contents."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from stapes.errors import StapesError

HOST = "https://github.com/"
COMMITS = {
    "TEN-framework/ten-vad": "dddbeb16e6a4b4e9fa3bc4bf87f30fc26a19e963",
    "pyannote/pyannote-audio": "b749285c5cdd4636b2edc7f766f1352c8dde9369",
    "karolpiczak/ESC-10": "553c8f1743b9dba6b282e1323c3ca8fa76923448",
    "micah5/pyAudioClassification": "54c6c0a0462a8272537092e4c5861c2ba88f5def",
    "giulbia/baby_cry_detection": "1b93c63b378f61976b6946298e2897c0b90a880f",
    "Alejandro-131004/AC-II": "8f8b8f279a1f8b240a3b3019191229c225793e7a",
    "hernanmd/COVID-19-train-audio": "b9553550f85623adc5303c3ce4f65d0e4d6fa0e6",
    "deeplyinc/Nonverbal-Vocalization-Dataset": "3be16dc74cbf40e0d6f8372d2657b41f8a2ba284",
    "librosa/data": "450cdd8a002c98e7bdbfebb309fc1ed024001f77",
    "f90/jamendolyrics": "6e54911444920137abe6fa81d4b4303dff7c73fe",
    "Jakobovski/free-spoken-digit-dataset": "26eb9aaf76e81b692f806f9140c2d2777410d7a1",
    "tan90xx/distillw2n": "5862f9c3d244be0573ee472517b102bfc30dbdb9",
}


def download(repository: str, paths: Iterable[str], folder: Path) -> None:
    """Check those paths out into a new folder. git checks each against the commit's hash."""
    if not shutil.which("git"):
        raise StapesError("fetching the test sets needs git")

    def git(*arguments: str, given: str = "") -> None:
        command = ["git", "-C", str(folder), "-c", "core.autocrlf=false", *arguments]
        done = subprocess.run(command, input=given, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise StapesError(f"{repository} could not be fetched: {done.stderr.strip()}")

    commit, wanted = COMMITS[repository], sorted(set(paths))
    patterns = "".join("/" + re.sub(r"([][*?\\])", r"\\\1", path) + "\n" for path in wanted)
    folder.mkdir(parents=True)
    git("init")
    git("remote", "add", "origin", HOST + repository)
    git("fetch", "--depth=1", "--filter=blob:none", "origin", commit)
    git("sparse-checkout", "set", "--no-cone", "--stdin", given=patterns)
    git("checkout", commit)
    for path in wanted:
        if not (folder / path).is_file():
            raise StapesError(f"{repository} has no {path} at {commit}")
