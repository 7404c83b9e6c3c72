"""Scripts as people write them, the prompt, and the way to a site's own qmgr."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.hooks import Hook
from engine.qmgr.language import display, grammar, script
from tests.support.cluster import BIN


def directives(*lines):
    remaining = iter(lines)
    return list(script.directives(lambda prompt: next(remaining, None)))


@pytest.mark.parametrize(
    ("directive", "column", "status"),
    [
        ("create hook h1,2h", 14, 3),
        ("create hook h1,", 14, 3),
        ("create hook h1@", 14, 3),
        ("set hook h1 alarm=", 18, 4),
        ("set hook h1 =5", 12, 4),
        ("set hook h1 alarm=5,,order=1", 20, 4),
        ("set node n1 resources_available.=1", 32, 4),
        ("import hook h1", 15, 4),
        ("active queue q1 enabled", 15, 4),
    ],
)
def test_caret(directive, column, status):
    with pytest.raises(grammar.Misread) as raised:
        grammar.parse(directive)
    assert str(raised.value) == f"qmgr: Syntax error\n{directive}\n{' ' * column}^"
    assert raised.value.status == status


@given(st.text(st.sampled_from("a b,;#&\"'\\=é"), min_size=1))
def test_a_printed_comment_reads_back(comment):
    [text] = directives(f"set node n1 comment = {display.quoted(comment)}")
    assert grammar.parse(text).assignments[0].value == comment


@given(st.sampled_from(["", "s h ", "i h a ", "c q ", "l s "]), st.text(" a1.,@=+-\"'\0&"))
def test_any_text_is_parsed_or_refused(start, rest):
    try:
        assert grammar.parse(start + rest).verb in grammar.VERBS
    except grammar.Misread as misread:
        assert 1 <= misread.status <= 4


def test_a_script_saved_on_windows(hooks):
    hooks("\ufeffcreate hook h1\r\nset hook h1 alarm=5, \\\r\n  # why\r\n order=2\r\n")
    hook = hooks.rows(Hook)["h1"]
    assert (hook.alarm, hook.order) == (5, 2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("create hook h1".encode("utf-16"), "UTF-8"),
        (b"x" * (2 << 20), "longer than 1 MB"),
        (b"# old Mac\rcreate hook h1\r", "CR alone"),
    ],
    ids=["utf-16", "endless", "cr"],
)
def test_unreadable_scripts_are_refused(hooks, data, message):
    answer = hooks.run(stdin=data)
    assert answer.exit == 1 and message in answer.stderr


@pytest.mark.parametrize("end", ["list hook", "quit", "help"])
def test_a_script_that_had_an_error_exits_non_zero(hooks, end):
    assert hooks.run(stdin=f"delete hook gone\ncreate hook h1\n{end}\n").exit == 32
    assert list(hooks.rows(Hook)) == ["h1"]


def test_control_characters_are_not_echoed(hooks):
    assert "\x1b" not in hooks.error("set hook h1 user=\x1b[2J")


def test_only_this_server_is_reached(hooks):
    assert hooks.run("-c", "create hook h1@n1", "n1").exit == 0
    assert hooks.run("-c", "delete hook h1", "other").exit == 3
    assert "cannot connect to server other" in hooks.error("delete hook h1@other")
    assert list(hooks.rows(Hook)) == ["h1"]


def at_the_prompt(cluster, *lines):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    screen = b""
    with subprocess.Popen([BIN / "pse", "qmgr"], env=cluster.environment(TERM="dumb"), **streams):
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal, suppress(OSError):
            for count, line in enumerate([*lines, "quit"], 1):
                while screen.count(b"Qmgr: ") < count:
                    screen += terminal.read(4096)
                terminal.write(f"{line}\n".encode())
            while data := terminal.read(4096):
                screen += data
    return screen.decode()


def test_the_prompt_remembers_and_warns(qmgr):
    screen = at_the_prompt(qmgr.cluster, "list server scheduling", "set server max_running=3")
    assert "max_running is stored, but not enforced" in screen
    screen = at_the_prompt(qmgr.cluster, "history", "!1")
    assert "1\tlist server scheduling" in screen and "scheduling = True" in screen


@pytest.mark.parametrize("by_folder", [False, True])
def test_on_pbs_the_sites_own_qmgr_runs(cluster, tmp_path, by_folder):
    program = tmp_path / "qmgr"
    program.write_text('#!/bin/sh\nprintf "%s|" "$@"\nexit 7\n')
    program.chmod(0o755)
    cluster.write(site="scheduler: pbs\n")
    farm = str(cluster.folder.root) if by_folder else "pbs"
    done = cluster.run("qmgr", "-ae", "--farm", farm, "-c", "l s", env={"PATH": str(tmp_path)})
    assert (done.stdout, done.returncode) == ("-ae|-c|l s|", 7)
