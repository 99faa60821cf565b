"""Each corpus layout, on a small tree. Listing reads no audio, so the files are empty."""

import pytest

from stapes.corpus.readers import list_clips
from stapes.errors import StapesError


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def listed(folder, *patterns):
    return [(c.path.name, c.source, c.speaker, c.language) for c in list_clips(folder, patterns)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("LibriSpeech/train-clean-100/19/198/19-198-0001.flac", ("librispeech", "19", "en")),
        ("mls_polish/train/audio/6892/10920/6892_10920_000000.flac", ("mls", "6892", "pl")),
        ("mls_german_opus/dev/audio/252/1490/252_1490_000012.opus", ("mls", "252", "de")),
        (
            "vox/et/-a_6HZ0bvSA__U__S12---0012.340-0020.120.wav",
            ("voxlingua107", "-a_6HZ0bvSA", "et"),
        ),
        ("noise/free-sound/noise-free-sound-0000.wav", ("musan-free-sound", None, None)),
        (
            "clean_fullband/read_speech/book_00000_chp_0009_reader_06709_0_seg_1_seg1.wav",
            ("dns", "06709", "en"),
        ),
        ("clean_fullband/french_data/books/a.wav", ("dns", None, "fr")),
        ("noise_fullband/--1_cCGK4M.wav", ("noise_fullband", None, None)),
    ],
)
def test_public_layouts_from_any_level(tmp_path, name, expected):
    path = tree(tmp_path, name, f"{name}.txt") / name
    for folder in (path.parent, tmp_path / name.split("/")[0]):
        assert listed(folder) == [(path.name, *expected)]


def test_common_voice_gives_validated_clips_only(tmp_path):
    locale = tree(
        tmp_path / "cv-corpus-17.0" / "sv-SE", "clips/1.mp3", "clips/2.mp3", "clips/3.mp3"
    )
    (locale / "validated.tsv").write_text(
        'client_id\tpath\tsentence\tlocale\nann\t1.mp3\t"Hej, sa hon\tsv-SE\nbo\t3.mp3\tJa\tsv-SE\n'
    )
    assert listed(tmp_path) == [
        ("1.mp3", "common_voice", "ann", "sv"),
        ("3.mp3", "common_voice", "bo", "sv"),
    ]


def test_musan_leaves_out_songs_and_refuses_its_mixed_root(tmp_path):
    names = [f"music/fma/music-fma-000{n}.wav" for n in (0, 1)]
    tree(tmp_path, *names, "speech/us-gov/speech-us-gov-0000.wav", "noise/a/noise-a-0000.wav")
    (tmp_path / "music/fma/ANNOTATIONS").write_text(
        "music-fma-0000 blues,pop Y Someone\nmusic-fma-0001 westernart N Another Bach\n"
    )
    assert listed(tmp_path / "music") == [("music-fma-0001.wav", "musan-fma", None, None)]
    with pytest.raises(StapesError, match="holds both noise and speech"):
        listed(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        b"path,speaker,language\nx/b.wav,clip7,en\na.wav,ann,de\n",
        b"\xef\xbb\xbfMine\r\nPath;Language;Speaker\r\na.wav; DE ;ann\r\n;;\r\nx\\b.wav;en;clip7",
        "path\tspeaker\tlanguage\na.wav\tann\tde\nx/b.wav\tclip7\ten\n".encode("utf-16"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    folder = tree(tmp_path / "mine", "a.wav", "x/b.wav", "unlisted.wav")
    (folder / "clips.csv").write_bytes(content)
    assert listed(tmp_path, "*/clip*") == [
        ("a.wav", "mine", "ann", "de"),
        ("b.wav", "mine", None, "en"),
    ]


def test_a_missing_file_is_named_with_its_line(tmp_path):
    (tree(tmp_path, "a.wav") / "clips.csv").write_text("path\na.wav\ngone.wav\n")
    with pytest.raises(StapesError, match=r"line 3: there is no audio file 'gone\.wav'"):
        listed(tmp_path)


def test_a_plain_folder_skips_hidden_files_and_survives_a_loop(tmp_path):
    folder = tree(tmp_path / "sounds", "a.WAV", "._a.wav", "notes.txt", "rain/deep/b.mp3")
    (folder / "rain" / "up").symlink_to(folder)
    assert listed(folder) == [("a.WAV", "sounds", None, None), ("b.mp3", "rain", None, None)]


def test_missing_and_empty_folders_are_errors(tmp_path):
    with pytest.raises(StapesError, match="no audio files"):
        listed(tmp_path)
    with pytest.raises(StapesError, match="no such folder"):
        listed(tmp_path / "absent")


@pytest.mark.parametrize("sung", ["clean_fullband/VocalSet_48kHz_mono", "clean/singing_voice"])
def test_the_dns_challenges_singing_is_not_speech(tmp_path, sung):
    root = sung.split("/")[0]
    tree(tmp_path, f"{sung}/female1/arpeggios.wav", f"{root}/german_speech/a.wav")
    assert listed(tmp_path / root) == [("a.wav", "dns", None, "de")]
