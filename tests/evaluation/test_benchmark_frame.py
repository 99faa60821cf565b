import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import __main__ as command
from benchmarks.frame import Bench, Table, command_cost
from benchmarks.frame.markers import filled
from benchmarks.frame.tables import read_tables, results_page
from stapes.errors import StapesError

SIZES = Table(
    "Sizes, all", "In KB.", ["Model", "Flash", "RAM"], [["`a`", "1", "2"], ["B 6", "3", "4"]]
)
TIMES = Table("Times", "", ["Model", "Time"], [["B 6", "5 s"]])


@pytest.fixture
def results(tmp_path):
    (tmp_path / "x.md").write_text(results_page("x", "Title.\n\nMethod.", [SIZES, TIMES]))
    return tmp_path


def test_results_are_read_back(results):
    assert read_tables((results / "x.md").read_text()) == [SIZES, TIMES]


def test_markers_choose_and_join_figures_and_leave_code_alone(results):
    page = (
        'It is <!-- figure x/sizes-all row="B*" column="RAM" -->{}<!-- end -->.\n'
        '<!-- table x/sizes-all x/times rows="B 6; a" columns="Time; Flash" -->{}<!-- end -->\n'
        "```text\n<!-- table y/z -->\n```\n"
    )
    shown = replace(SIZES, header=["Model", "Time", "Flash"])
    grid = replace(shown, rows=[["B 6", "5 s", 3], ["`a`", "n/a", 1]]).grid()
    assert filled(page.format("old", "\n| old |\n"), results) == page.format(4, f"\n\n{grid}\n")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<!-- table y/times --><!-- end -->", "no results of 'y'"),
        ("<!-- table x/time --><!-- end -->", "only sizes-all, times"),
        ('<!-- table x/times rows="a" --><!-- end -->', "nothing is called 'a'"),
        ("<!-- figure x/sizes-all --><!-- end -->", "this is 4"),
        ("<!-- table x/times -->\nProse.\n<!-- table x/times --><!-- end -->", "no <!-- end -->"),
    ],
)
def test_a_wrong_marker_is_named(results, page, message):
    with pytest.raises(StapesError, match=message):
        filled(page, results)


def test_a_result_is_cached_until_what_it_depends_on_changes(tmp_path):
    bench, audio = Bench(tmp_path, tmp_path, tmp_path / "cache"), tmp_path / "set"
    audio.mkdir()
    calls = iter(range(9))

    def result(samples):
        return bench.cached(lambda: np.array([next(calls)]), "peer", audio, samples).item()

    assert [result(np.ones(2)), result(np.ones(2)), result(np.zeros(2))] == [0, 0, 1]
    (audio / "new.wav").write_text("more")
    assert result(np.ones(2)) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not report a child's memory")
def test_a_commands_memory_is_its_own():
    small, large = (
        command_cost([sys.executable, "-S", "-c", f"b'x' * {size}"]) for size in (1, 10**8)
    )
    assert large.peak_megabytes - small.peak_megabytes == pytest.approx(100, abs=10)
    with pytest.raises(StapesError, match="ZeroDivisionError"):
        command_cost([sys.executable, "-S", "-c", "1 / 0"])


def test_a_new_module_is_found_and_a_failure_spares_the_others(tmp_path, monkeypatch, capsys):
    head = '"""Title."""\nfrom benchmarks.frame import Table\ndef measure(bench):\n'
    (tmp_path / "broken.py").write_text(head + "    yield 1 / 0")
    (tmp_path / "fine.py").write_text(
        head + "    yield Table('T', '', 'ab', [['x', bench.models[0]]])"
    )
    page = tmp_path / "page.txt"
    page.write_text("<!-- figure fine/t --><!-- end -->")
    monkeypatch.setattr("benchmarks.__path__", [str(tmp_path)])
    for name in ("ROOT", "FOLDER", "RESULTS"):
        monkeypatch.setattr(command, name, tmp_path)
    monkeypatch.setattr(command, "markdown_files", lambda root: [page])
    for arguments, failed in (([], True), (["fine", "--model", "mine"], False)):
        monkeypatch.setattr(sys, "argv", ["benchmarks", *arguments])
        with pytest.raises(SystemExit) as stopped:
            command.main()
        assert stopped.value.code == failed
        assert page.read_text() == "<!-- figure fine/t -->base<!-- end -->"
    printed = capsys.readouterr()
    assert "| x | mine |" in printed.out and "broken failed" in printed.err
    assert "mine" not in (tmp_path / "fine.md").read_text()
