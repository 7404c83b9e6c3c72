"""`pse-console` itself, on a pseudo-terminal."""

import os
import signal
import subprocess
import termios

import psutil
import pytest

from benchmarks.tui_probe import Exited, Terminal
from engine.model.hooks import ImportHook
from engine.model.manage import ManageHook
from tests.support.cluster import BIN
from tests.support.waiting import DEADLINE, until


class Session(Terminal):
    def see(self, text):
        assert text in self.text() or self.wait(DEADLINE, lambda: text in self.text()), self.text()

    def see_whole(self):
        """Until all the lines between the header and the footer begin and end with a frame."""

        def whole():
            rows = [self.screen.buffer[y] for y in range(1, self.screen.lines - 1)]
            edges = {row[x].data for row in rows for x in (0, self.screen.columns - 1)}
            return edges <= set("┏┓┗┛┃╭╮╰╯│") and "? help" in self.text().splitlines()[-1]

        assert whole() or self.wait(DEADLINE, whole), self.text()

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        self.screen.erase_in_display(2)
        termios.tcsetwinsize(self._fd, (lines, columns))

    def hang_up(self):
        """Closes the terminal, and leaves `close` something else to close."""
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self._fd)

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


def test_the_screen_is_whole_after_resizes_and_an_interrupted_editor(cluster, start):
    # An emoji with a variation selector, and an Indic cluster: terminals differ on their widths.
    cluster.up().pse("submit", "--hold", "-N", "実験❤️परीक्षण", "--", "true")
    with cluster.client() as client:
        client.call(ManageHook("create", "quiet"))
        client.call(ImportHook("quiet", b"pass"))
    editor = "VISUAL=printf '\\033[2Jediting'; sleep 600; :"
    console = start(
        "--farm", str(cluster.folder.root), "--view", "queue", env=(editor, "COLUMNS=120")
    )
    console.see("on hold")
    for size in (80, 24), (160, 48), (60, 16):
        console.resize(*size)
        console.see_whole()
    console.send("6")
    console.see("quiet")
    console.send("E")
    console.see("editing")
    console.send("\x03")
    console.see("exited")
    console.send("2")
    console.see_whole()


@pytest.mark.parametrize(("ending", "kept"), [("qy", True), ("qn", False), ("hang-up", True)])
def test_waiting_jobs_keep_their_daemons_unless_told_otherwise(cluster, start, ending, kept):
    console = start("--farm", str(cluster.folder.root))
    console.see("2/2 hosts")
    for _ in range(2):
        cluster.pse("submit", "-l", "nodes=2:ppn=2", "--", "sleep", "600")
    console.see("1 running  1 waiting")
    console.hang_up() if ending == "hang-up" else console.send(ending)
    until(lambda: psutil.Process(console.pid).status() == psutil.STATUS_ZOMBIE)
    status = subprocess.run([BIN / "pse", "status", "--farm", cluster.folder.root])
    assert (status.returncode == 0) == kept
    assert [job["state"] for job in cluster.up().json("mpq")] == ["active", "queued"]


def test_a_broken_database_is_named_without_a_traceback(cluster):
    cluster.write("configuration_data PSE_PARTITIONS main\nmain PSE_MEMBRS n1\n")
    command = [BIN / "pse-console", "--farm", cluster.folder.root]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 1
    assert "cluster.db:2" in done.stderr
    assert "Traceback" not in done.stderr
