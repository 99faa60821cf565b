import pytest

from stapes.errors import require
from stapes.files import atomic_path, write_file


def test_nothing_is_replaced_unasked(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write_file(path, "one")
    with pytest.raises(ValueError, match="--force"):
        write_file(path, "two")
    assert path.read_text() == "one"
    path.chmod(0o600)
    write_file(path, b"two", force=True)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("two", 0o600)


def test_an_input_is_never_replaced_even_by_another_name(tmp_path):
    write_file(tmp_path / "a", "input")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(ValueError, match="also an input"):
        write_file(tmp_path / "a", "output", force=True, inputs=[tmp_path / "link"])


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path):
    write_file(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a", force=True) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_extra_gives_its_install_line():
    require("plot", "json")
    with pytest.raises(ValueError, match=r'absent_module.*pip install "\.\[plot\]"'):
        require("plot", "json", "absent_module")
