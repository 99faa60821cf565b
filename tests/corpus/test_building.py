"""The training corpus is built from its manifest, which leaves out what the tests listen to."""

import csv
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from tools import need_program

from stapes.audio import read_mono
from stapes.corpus.readers import list_clips

RECIPES = Path(__file__).parents[2] / "recipes"
CLIPS = "use,set,origin,path,name,speaker,language,category,licence,credit\n"
ORIGINS = "origin,kind,address,version,archive,licence,credit\n"


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def build(tmp_path, data_folder):
    """Builds these rows from a repository whose newest commit has lost the files, and a package."""
    need_program("git")
    repository = tmp_path / "repository"
    (repository / "said").mkdir(parents=True)
    shutil.copy(data_folder / "words/bed-00176480.opus", repository / "said/a bed.opus")
    shutil.copy(data_folder / "noise/knock-1.opus", repository)

    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words]
        return subprocess.check_output(command, cwd=repository, text=True).strip()

    for words in ("init -q", "add .", "commit -qm sounds", "rm -qr .", "commit -qm none"):
        git(*words.split())
    package = tmp_path / "corpus/downloads/game"
    package.mkdir(parents=True)
    with zipfile.ZipFile(package / "data.zip", "w") as archive:
        archive.write(data_folder / "music/guitar.opus", "music/theme.opus")
    (tmp_path / "origins.csv").write_text(
        f"{ORIGINS}mine,git,{repository.as_uri()},{git('rev-parse', 'HEAD~')},,CC0,Everyone\n"
        "game,debian,game-data,1.0,data.zip,CC-BY-4.0,Its makers\n"
    )

    def run(clips):
        (tmp_path / "clips.csv").write_text(CLIPS + clips)
        command = [sys.executable, RECIPES / "build_corpus.py", tmp_path / "corpus", "--jobs=1"]
        return subprocess.run([*command, "--manifest", tmp_path], capture_output=True, text=True)

    return run


def test_the_corpus_holds_each_clip_with_its_credit(build, tmp_path, data_folder):
    done = build(
        "speech,words,mine,said/a bed.opus,,s1,en,,,\n"
        "noise,doors,mine,knock-1.opus|knock-1.opus,twice,,,knock,CC-BY-3.0,A knocker\n"
        "music,game,game,music/theme.opus,,,,,,\n"
    )
    assert done.returncode == 0, done.stderr
    corpus = tmp_path / "corpus"
    (said,), (knocks,), (_,) = (list_clips(corpus / use) for use in ("speech", "noise", "music"))
    assert (said.source, said.speaker, said.language) == ("words", "s1", "en")
    assert knocks.category == "knock"
    once = len(read_mono(data_folder / "noise/knock-1.opus"))
    assert len(read_mono(knocks.path)) == pytest.approx(2 * once, abs=200)
    credits = [row["credit"] for path in sorted(corpus.glob("*/*/clips.csv")) for row in rows(path)]
    assert credits == ["Its makers", "A knocker", "Everyone"]


def test_a_missing_file_is_named(build):
    done = build("speech,words,mine,said/gone.opus,,,,,,\n")
    assert done.returncode == 1 and "said/gone.opus" in done.stderr
    assert "Traceback" not in done.stderr


def test_every_clip_of_the_manifest_has_a_place_a_licence_and_a_credit():
    place = runpy.run_path(str(RECIPES / "build_corpus.py"))["place"]
    origins = {row["origin"]: row for row in rows(RECIPES / "corpus/origins.csv")}
    clips = rows(RECIPES / "corpus/clips.csv")
    assert len({place(Path(), clip) for clip in clips}) == len(clips)
    for key in ("licence", "credit"):
        assert all(clip[key] or origins[clip["origin"]][key] for clip in clips)


def test_the_manifest_holds_out_the_speakers_and_coughs_of_the_tests(data_folder):
    clips = rows(RECIPES / "corpus/clips.csv")
    tested = [row for part in ("speech", "words") for row in rows(data_folder / part / "clips.csv")]
    assert not {row["speaker"] for row in tested} & {clip["speaker"] for clip in clips}
    coughs = {f"S{path.stem[-1]}" for path in data_folder.glob("noise/cough-*")}
    trained = {Path(clip["path"]).stem[-2:] for clip in clips if clip["origin"] == "coughs"}
    assert coughs and trained and not coughs & trained
