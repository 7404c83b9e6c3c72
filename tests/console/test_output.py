import random

import pytest

from console.log import PIECE
from engine.model.job_requests import ReadLog
from tests.console import lab


@pytest.fixture
def follow(open_console):
    def follow(log):
        screen = open_console(view="queue", size=(80, 24))
        screen.farm.answers[ReadLog] = lambda request: lab.read_log(request, log)
        return screen.press("o").settle()

    return follow


def numbered(first, last):
    return b"".join(b"line %d.\n" % number for number in range(first, last + 1))


def test_a_large_log_opens_at_its_end_without_being_read(follow):
    screen = follow(numbered(1, 300_000)).wait("line 300000.")
    reads = [request for request in screen.farm.requests if isinstance(request, ReadLog)]
    assert reads[0] == ReadLog("401", -PIECE, PIECE)
    screen.press("g").wait(" line 1.").press("G").wait("line 300000.")


def test_following_stops_on_scrolling_and_starts_again(follow):
    log = bytearray(numbered(1, 100))
    screen = follow(log).wait("line 100.")
    log += numbered(101, 101)
    screen.wait("line 101.").press("k")
    log += numbered(102, 200_000)
    assert "line 100." in screen.wait("MB").text
    assert "following" not in screen.text
    screen.press("f").wait("line 200000.")


def test_paging_back_passes_every_line_once(follow):
    screen = follow(numbered(1, 20_000))
    for page in range(1, 400):
        screen.press("pageup").settle()
        assert f"line {19_981 - 20 * page}." in screen.text.splitlines()[2]


def test_search_reaches_the_whole_log(follow):
    screen = follow(b"first Needle\n" + numbered(1, 200_000) + b"second needle\n" + numbered(1, 99))
    screen.press("/").type("NEEDLE").press("enter").wait("second needle")
    screen.press("N").wait("first Needle").press("N").wait("no NEEDLE above")
    screen.press("n").wait("second needle")


def test_a_log_that_begins_again_is_read_again(follow):
    log = bytearray(numbered(1, 100))
    screen = follow(log).wait("line 100.")
    log[:] = b"afresh\n"
    assert "line" not in screen.wait("afresh").text


def test_binary_output_is_only_text(follow):
    screen = follow(random.Random(1).randbytes(1 << 20))
    for key in ("k", "pageup", "g", "pagedown", "G"):
        assert screen.press(key).settle().text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (b" 10%\r 50%\r100%\n", "100%"),
        (b"windows\r\n", "windows"),
        (b"\x1b[1;31mred\x1b[0m\x1b]0;title\x07", "red"),
        (b"a\tb\x07\xff\xc2\x9b", "a       b\\x07\\xff\\x9b"),
    ],
)
def test_a_line_stays_readable(follow, line, shown):
    assert follow(line).text.splitlines()[2].strip("┃ ") == shown
