"""Submitting, and editing hooks."""

import re
from pathlib import Path

import pytest

from engine.model.base import Refusal
from engine.model.hooks import ImportHook
from engine.model.job_requests import Submit
from engine.model.manage import Assignment, ManageHook
from tests.console import lab, scenes


def last(screen, kind):
    return [request for request in screen.farm.requests if isinstance(request, kind)][-1]


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("echo 'a b'", (b"echo", b"a b")),
        ("make && ./run > $OUT", (b"/bin/sh", b"-c", b"make && ./run > $OUT")),
    ],
)
def test_the_command_is_read_as_a_shell_would(open_console, typed, command):
    screen = open_console().press("s").type(typed).wait("would be accepted")
    for _ in range(2):  # not `screen.press`, which would take the answer in between
        screen.shell.press("enter")
    screen.wait("submitted job 452")
    assert last(screen, Submit).command == command
    assert sum(isinstance(request, Submit) for request in screen.farm.requests) == 1


def test_the_form_checks_as_it_is_typed(open_console):
    screen = open_console().press("s").type("true").press("tab", "tab").type("FAST")
    screen.wait("there is no partition FAST").type("1").wait("would be accepted")
    screen.press("tab", "tab").type("soon").wait("Time limit: 'soon' is not a duration")


def test_a_job_like_another_users_takes_its_requests_but_not_its_environment(open_console):
    screen = open_console(view="queue").move_to("train-a").press("S").wait("Submit a job")
    screen.press("enter").wait("submitted job")
    submit = last(screen, Submit)
    assert (submit.command, submit.pmem, submit.limit) == ((b"python", b"train.py"), 16 << 20, 3600)
    assert submit.environment == {b"USER": b"ops"}


def test_pasted_text_is_never_keys(open_console):
    screen = open_console().press("s")
    screen.shell.dialog.paste("sleep\n1\n")
    assert "sleep 1" in screen.text
    screen.press("escape", "c").shell.dialog.paste("y\n")
    assert "Cancel this job?" in screen.settle().text


def test_draining_needs_a_reason(open_console):
    open_console(view="load").press("d", "enter").wait("give a reason")


def test_changing_a_frequency(open_console):
    screen = open_console(view="hooks").press("f").type("5m").press("enter").wait("every 300 s")
    assert last(screen, ManageHook).assignments == (Assignment("freq", "300"),)


def test_an_edited_hook_is_imported(open_console, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i s/3600/60/")
    screen = open_console(view="hooks").press("E").wait("imported hook drain-full")
    assert last(screen, ImportHook).content == lab.SCRIPT.replace(b"3600", b"60")


def test_an_edit_that_is_refused_is_not_lost(open_console, monkeypatch):
    def refuse(request):
        raise Refusal("line 3: invalid syntax")

    monkeypatch.setenv("VISUAL", "sed -i s/3600/60/")
    screen = open_console(view="hooks", size=(300, 48))
    screen.farm.answers[ImportHook] = refuse
    draft = Path(re.search(r"kept in (\S+):", screen.press("E").wait("invalid syntax").text)[1])
    assert b"LIMIT = 60" in draft.read_bytes()
    draft.unlink()


@pytest.mark.parametrize(("key", "left"), [("y", "keeping"), ("n", "stopping"), ("escape", None)])
def test_quitting_with_jobs_waiting_offers_to_keep_the_daemons(open_console, key, left):
    assert open_console(scenes.keeping()).press("q", key).left == left
