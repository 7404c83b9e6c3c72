"""Hooks in the registry: what the manual says, and what the recordings leave out."""

import base64
import getpass
from pathlib import Path

import pytest

from engine.model.hooks import Hook

SCRIPT = "import pbs\npbs.event().accept()\n"
IMPORT = "import hook h1 application/x-python default h.py"
FAILED = "qmgr: hook error returned from server\n"


def test_a_wrong_event_lists_the_manuals_sixteen(hooks):
    hooks("create hook h1")
    assert hooks.error("s h h1 event=pop") == (
        "qmgr obj=h1 svr=default: invalid argument (pop) to event. Should be one or more of: "
        "queuejob,modifyjob,resvsub,movejob,runjob,provision,periodic,execjob_begin,"
        "execjob_prologue,execjob_epilogue,execjob_preterm,execjob_end,exechost_periodic,"
        f'execjob_launch,exechost_startup,execjob_attach or "" for no event\n{FAILED}'
    )


@pytest.mark.parametrize("operator", ["=", "+="])
def test_a_pbsuser_hook_cannot_become_periodic(hooks, operator):
    hooks("create hook h1 event=execjob_prologue,user=pbsuser")
    before = hooks("list hook")
    assert hooks.error(f"set hook h1 event{operator}periodic") == (
        f"qmgr obj=h1 svr=default: user value of a server periodic hook must be pbsadmin\n{FAILED}"
    )
    assert hooks("list hook") == before


def test_order_on_a_periodic_hook_is_logged(hooks):
    hooks("create hook h1 event=periodic", "set hook h1 order=5", "delete hook h1")
    by = f"at request of {getpass.getuser()}@n1"
    assert hooks.log()[-4:] == [
        f"0004;Hook;h1;created {by}",
        f"0004;Hook;h1;mgr_hook_set {by}",
        "0004;Hook;h1;Setting order for a periodic hook has no effect",
        f"0004;Hook;h1;deleted {by}",
    ]


@pytest.mark.parametrize(
    "attributes",
    ["freq=9,enabled=1,event=periodic", "event=periodic,enabled=1,freq=9"],
)
def test_attributes_come_in_any_order(hooks, attributes):
    hooks("create hook h1 enabled=0", f"set hook h1 {attributes}")
    hook = hooks.rows(Hook)["h1"]
    assert (hook.events, hook.freq, hook.enabled) == (("periodic",), 9, True)


@pytest.mark.parametrize(
    "attributes", ["alarm=0,debug=true", "debug=true,alarm=10m", "event=periodic,freq=9999999999"]
)
def test_one_bad_attribute_changes_nothing(hooks, attributes):
    before = hooks("create hook h1", "list hook")
    assert hooks.error(f"set hook h1 {attributes}").endswith(FAILED)
    assert hooks("list hook") == before


def test_a_periodic_hook_keeps_its_freq_when_its_events_change(hooks):
    hooks("create hook h1 event=periodic,freq=7", 'set hook h1 event="periodic,queuejob"')
    assert hooks.rows(Hook)["h1"].freq == 7


def test_long_lists_wrap(hooks):
    events = "execjob_end,exechost_periodic,exechost_startup"
    hooks(
        f'create hook h1 event="periodic,execjob_begin,execjob_prologue,execjob_epilogue,{events}"'
    )
    assert hooks("list hook h1 event") == (
        "Hook h1\n    event = periodic,execjob_begin,execjob_prologue,execjob_epilogue,\n"
        "\texecjob_end,\n\texechost_periodic,\n\texechost_startup\n\n"
    )


def test_generation_grows_when_the_timer_is_to_restart(hooks):
    Path("h.py").write_text(SCRIPT)
    last = 0
    for directive, grows in [
        ("create hook h1 event=periodic", True),
        (IMPORT, True),
        ("set hook h1 alarm=5", False),
        ("set hook h1 freq=120", True),
        ("set hook h1 enabled=0", False),
        ("set hook h1 enabled=1", True),
        ("delete hook h1; create hook h1", True),
    ]:
        hooks(directive)
        generation = hooks.rows(Hook)["h1"].generation
        assert (generation > last) == grows, directive
        last = generation


@pytest.mark.parametrize(
    ("kind", "name", "good", "message"),
    [
        (
            "python",
            "h.py",
            "pass\n",
            "Failed to compile script, hook 'h1' contents not overwritten",
        ),
        ("config", "c.json", "{}", "Failed to validate config file"),
        ("config", "c.ini", "[a]\nb=1\n", "Failed to validate config file"),
    ],
)
def test_a_bad_import_keeps_the_old(hooks, kind, name, good, message):
    what = f"hook h1 application/x-{kind} default"
    Path(name).write_text(good)
    hooks("create hook h1", f"import {what} {name}")
    Path(name).write_text("{ (\n")
    assert message in hooks.error(f"import {what} {name}")
    assert hooks(f"export {what}") == good


@pytest.mark.parametrize(
    ("content", "form", "message"),
    [
        (b"#" * (5 << 20), "application/x-python default", "larger than 4 MB"),
        (b"#" * (9 << 20), "application/x-python default", "larger than 8 MB"),
        (b"not base64!", "application/x-python base64", "Incorrect padding"),
        (b"(" * 100_000, "application/x-python default", "Failed to compile"),
        (b"a: 1", "application/x-config default", "invalid suffix"),
    ],
    ids=["large", "larger", "base64", "deep", "suffix"],
)
def test_unusable_content_is_refused(hooks, content, form, message):
    Path("file.yaml").write_bytes(content)
    hooks("create hook h1")
    assert message in hooks.error(f"import hook h1 {form} file.yaml")
    assert not hooks.rows(Hook)["h1"].imported


def test_print_loads_back(hooks):
    script = SCRIPT + "# ü\r\n" * 400
    Path("h.py").write_bytes(script.encode())
    hooks(
        'create hook h1 event="periodic,queuejob",freq=9,order=7,enabled=false',
        IMPORT,
        "create hook h2",
        'create hook h3 event="execjob_prologue,exechost_startup",user=pbsuser,'
        'fail_action="offline_vnodes,clear_vnodes_upon_recovery"',
    )
    printed = hooks("print hook")
    hooks("delete hook h1,h2,h3", printed)
    assert hooks("print hook") == printed
    assert hooks("export hook h1 application/x-python default") == script


@pytest.mark.parametrize("flags", [[], ["-n"]])
def test_inline_content_is_never_read_as_directives(hooks, flags):
    data = base64.b64encode(SCRIPT.encode()).decode()
    answer = hooks.run(*flags, stdin=f"import hook gone application/x-python base64 -\n{data}\n\n")
    assert "Illegal operation" not in answer.stderr
    assert answer.exit == (0 if flags else 32)


def test_hooks_and_the_overlay_survive_kill_9(cluster):
    cluster.up()
    script = "create hook z\ncreate hook a event=queuejob\ncreate node n3\n"
    cluster.pse("qmgr", input=f"{script}import hook z application/x-python default -\n{SCRIPT}")
    cluster.pse("drain", "n[2-3]", "--reason", "fan")
    show = "print hook\nprint node @default"
    before = cluster.pse("qmgr", input=show)
    assert "set node n3 comment = fan" in before
    assert base64.b64encode(SCRIPT.encode()).decode() in before
    cluster.kill_head()
    cluster.up()
    assert cluster.pse("qmgr", input=show) == before
