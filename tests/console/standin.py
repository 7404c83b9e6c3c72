"""A farm whose head is a dictionary of fixed rows, and a console without a terminal."""

import subprocess
import time
from queue import SimpleQueue

from console import settings
from console.feed import Feed
from console.shell import Shell
from engine.client import Client, Disconnected, Login
from engine.farm import Farm
from engine.model.base import Refusal
from engine.model.session import Changes, Hello, Watch
from engine.wire import frames
from engine.wire.frames import Frame
from tests.support.waiting import until


class StandIn(Farm):
    """Also its own transport. A table that is None never arrives; an exception is a refusal."""

    label = "/srv/lab"

    def __init__(self, welcome, tables, answers):
        self.welcome = welcome
        self.tables = tables
        self.answers = answers
        self.requests = []
        self.outage = ""
        self._watches = {}

    def connect(self, read_only=False):
        if self.outage:
            raise Disconnected(self.outage)
        return Client(Line(self), read_only, Login(b"/home/ops", {b"USER": b"ops"}, 0o022))

    def answer(self, frame, put):
        request = frame.body
        if isinstance(request, Hello):
            self._put = put
            put(Frame(frame.id, frames.DONE, self.welcome))
        elif isinstance(request, Watch):
            rows = self.tables.get(request.table, [])
            if isinstance(rows, Refusal):
                put(Frame(frame.id, frames.REFUSED, (str(rows), 0)))
            elif rows is not None:
                put(Frame(frame.id, frames.MORE, Changes(list(rows), [], True, True)))
            self._watches[request.table] = frame.id
        else:
            self.requests.append(request)
            reply = self.answers[type(request)](request)
            if reply is not ...:
                put(Frame(frame.id, frames.DONE, reply))

    @property
    def watched(self):
        return len(self._watches)

    def change(self, table, rows=(), gone=()):
        changes = Changes(list(rows), list(gone), False, True)
        self._put(Frame(self._watches[table], frames.MORE, changes))

    def cut(self, cause):
        self.outage = cause
        self._put(None)


class Line:
    def __init__(self, farm):
        self._farm = farm
        self._frames = SimpleQueue()

    def send(self, frame):
        try:
            self._farm.answer(frame, self._frames.put)
        except Refusal as refusal:
            self._frames.put(Frame(frame.id, frames.REFUSED, (str(refusal), 0)))

    def receive(self):
        if (frame := self._frames.get()) is None:
            raise Disconnected(self._farm.outage or "closed")
        return [frame]

    def close(self):
        self._frames.put(None)


def settle(shell, size):
    """Until every answer to what was asked so far has been taken in and drawn."""
    while True:
        version = shell.feed.version
        while shell.work(1):
            pass
        shell.draw(*size)
        # Answers come in order, so this one is the last.
        echoes = []
        shell.feed.ask(Hello(""), echoes.append, echoes.append)
        while not echoes:
            time.sleep(0)
            shell.work(1)
        if shell.feed.version == version + 1:
            return


class Screen:
    """Presses keys and reads the text, as `ConsoleApp` would."""

    def __init__(self, farm, view="overview", size=(160, 48), read_only=False, **options):
        self.farm = farm
        self.size = size
        self.pressed = 0
        self.left = None
        self.feed = Feed(farm, read_only, **options)
        self.shell = Shell(self.feed, self, settings.keys(), view)
        self.shell.theme = "dark"

    def leave(self, keep):
        self.left = "keeping" if keep else "stopping"

    def wear(self, theme, remember=False):
        self.shell.theme = theme

    def repaint(self):
        pass

    def run_outside(self, command):

        return subprocess.call(command)

    def lines(self):
        while self.shell.work(1):
            pass
        return self.shell.draw(*self.size)

    @property
    def text(self):
        return "\n".join("".join(text for text, _ in line) for line in self.lines())

    @property
    def cursor(self):
        """The text under the cursor."""
        return "".join(text for line in self.lines() for text, role in line if role == "cursor")

    def press(self, *keys):
        for key in keys:
            self.pressed += 1
            self.lines()
            self.shell.press(key)
        return self

    def type(self, text):
        """Not counted as keys."""
        for character in text:
            self.shell.press("space" if character == " " else character)
        return self

    def move_to(self, text):
        """Not counted as keys."""
        self.wait(text)
        self.shell.press("home")
        for _ in range(100):
            if text in self.cursor:
                return self
            self.shell.press("down")
        raise AssertionError(f"no row has {text!r}:\n{self.text}")

    def wait(self, text, gone=False):
        try:
            until(lambda: (text in self.text) != gone)
        except AssertionError:
            raise AssertionError(f"waited for {text!r}:\n{self.text}") from None
        return self

    def settle(self):
        until(lambda: self.farm.watched == len(self.feed.cluster.tables))
        settle(self.shell, self.size)
        return self
