"""A real agent's job duty and its keeper, with a stand-in for the head that keeps what it hears."""

import os
from pathlib import Path

import psutil

from engine.farmd.farmd import install_commands
from engine.farmd.jobs import JobDuty
from engine.model.keeping import (
    Account,
    Ended,
    Holdings,
    Launch,
    Program,
    Progress,
    ReadOutput,
    Started,
    Steer,
    Task,
)
from engine.runtime.accounts import own_caller
from engine.runtime.agent import Agent
from engine.runtime.clock import Clock
from engine.runtime.service import settled
from tests.support.waiting import eventually

HOST = "n1"
ME = Account(own_caller().user, os.getuid(), os.getgid())


class Bench:
    def __init__(self, folder, clock=None):
        folder.make_state()
        folder.machine(HOST).mkdir()
        folder.machine(HOST).chmod(0o711)
        self.folder, self.clock = folder, clock or Clock()
        self.work = folder.root.parent
        self.messages, self.reports = [], []

    def send(self, message):
        self.messages.append(message)
        if isinstance(message, Progress):
            self.reports += message.reports
        elif isinstance(message, Holdings):
            self.holdings = message

    async def up(self):
        self.agent = Agent(self.folder, HOST, self.clock)
        install_commands(self.folder)
        self.duty = JobDuty(self.agent)
        self.agent.head.add(self.duty)
        await self.duty.start()
        return await self.join()

    async def down(self):
        await self.duty.stop()

    async def join(self):
        self.holdings = None
        self.agent.head.join(HOST, self)
        return await eventually(lambda: self.holdings)

    def tell(self, message):
        self.agent.head.receive(message)

    async def ask(self, question):
        return await settled(self.agent.head.receive(question))

    def program(self, command, **fields):
        words = ("sh", "-c", command) if isinstance(command, str) else command
        defaults = {
            "account": ME,
            "folder": os.fsencode(self.work),
            "environment": {b"PATH": b"/usr/bin:/bin"},
        }
        return Program(command=tuple(map(os.fsencode, words)), **defaults | fields)

    def launch(self, command, *tasks, standby=False, **fields):
        tasks = tuple(Task(task) if isinstance(task, str) else task for task in tasks or ["1"])
        program = self.program(command, **fields)
        self.tell(Launch(HOST, self.holdings.session, program, tasks, standby))

    def steer(self, action, *ids):
        self.tell(Steer(HOST, action, ids or ("1",)))

    def found(self, kind, id="1"):
        return [report for report in self.reports if type(report) is kind and report.id == id]

    async def report(self, kind, id="1", count=1):
        return (await eventually(lambda: self.found(kind, id)[count - 1 :]))[0]

    async def start(self, command, task="1", **fields):
        self.launch(command, task, **fields)
        return (await self.report(Started, getattr(task, "id", task))).pid

    async def run(self, command, task="1", **fields):
        self.launch(command, task, **fields)
        return await self.report(Ended, getattr(task, "id", task))

    async def output(self, id="1", path=b"", offset=0, size=1 << 20, account=ME):
        return (await self.ask(ReadOutput(HOST, id, account, path, offset, size))).data

    async def printed(self, text, id="1"):
        path = self.folder.machine(HOST) / "keeper" / "outputs" / f"{id}.out"
        await eventually(lambda: path.exists() and text in path.read_text())

    async def pid_in(self, name):
        path = Path(self.work, name)
        return int(await eventually(lambda: path.exists() and path.read_text().strip()))

    def keeper(self):
        for process in psutil.process_iter(["name", "cmdline"]):
            words = process.info["cmdline"] or ()
            if process.info["name"] == "pse-keeper" and str(self.folder.root) in words:
                return process
        return None

    def open_gate(self, name="gate"):
        (self.work / name).touch()


def gate(name="gate"):
    """Shell that waits until the test opens the gate."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def stopped(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED
