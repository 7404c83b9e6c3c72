"""`pse-console` itself, on a pseudo-terminal."""

import os
import signal
import subprocess

import psutil
import pytest

from benchmarks.tui_probe import Exited, Terminal
from tests.support.cluster import BIN
from tests.support.waiting import DEADLINE


class Session(Terminal):
    def see(self, text):
        assert text in self.text() or self.wait(DEADLINE, lambda: text in self.text()), self.text()

    def ends(self):
        with pytest.raises(Exited):
            self.wait(DEADLINE)


@pytest.fixture
def start():
    sessions = []

    def start(*arguments, env=()):
        sessions.append(Session(["env", *env, str(BIN / "pse-console"), *arguments], 120, 36))
        return sessions[-1]

    yield start
    for session in sessions:
        session.close()


def test_a_job_from_another_terminal_appears_runs_and_outlives_the_console(cluster, start):
    console = start("--farm", str(cluster.folder.root))
    console.see("2/2 hosts")
    cluster.pse("submit", "-N", "cyq", "--", "sh", "-c", "echo hello from $((6*7)); sleep 600")
    console.see("active")
    # In one burst: were a key to overtake the filter, `c` and `y` would cancel the job.
    console.send("/cyq\ro")
    console.see("hello from 42")
    console.send("q")
    console.ends()
    assert [job["state"] for job in cluster.up().json("mpq")] == ["active"]


def test_neither_a_key_right_after_escape_nor_a_stray_byte_is_a_problem(cluster, start):
    console = start("--farm", str(cluster.folder.root))
    console.see("2/2 hosts")
    os.write(console._fd, b"/\xe9\x1b3")
    console.see("[3 load]")


def test_without_utf8_and_colour_the_screen_is_plain_ascii(cluster, start):
    console = start("--farm", str(cluster.folder.root), env=("LC_ALL=C", "NO_COLOR=1"))
    console.see("2/2 hosts")
    assert console.text().isascii()
    cells = [cell for row in console.screen.buffer.values() for cell in row.values()]
    assert {cell.fg for cell in cells} | {cell.bg for cell in cells} == {"default"}


@pytest.mark.parametrize("ending", ["q", signal.SIGTERM, signal.SIGHUP], ids=str)
def test_the_sample_leaves_nothing_behind(start, tmp_path, ending):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    console = start("--sample", env=(f"TMPDIR={scratch}",))
    console.see("active")
    started = psutil.Process(console.pid).children(recursive=True)
    console.send(ending) if ending == "q" else os.kill(console.pid, ending)
    console.ends()
    assert list(scratch.iterdir()) == []
    _, alive = psutil.wait_procs(started, timeout=10)
    assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []


def test_a_broken_database_is_named_without_a_traceback(cluster):
    cluster.write("configuration_data PSE_PARTITIONS main\nmain PSE_MEMBRS n1\n")
    command = [BIN / "pse-console", "--farm", cluster.folder.root]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 1
    assert "cluster.db:2" in done.stderr
    assert "Traceback" not in done.stderr
