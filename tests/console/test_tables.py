"""What every table does: the cursor, marks, sorting, folding, links and export."""

import csv
import json
import re

import pytest
from msgspec.structs import replace

from engine.model.job_requests import Cancel, Hold
from engine.model.partitions import Setting
from tests.console import lab


def sent(screen, kind):
    return [request for request in screen.farm.requests if isinstance(request, kind)]


def test_the_cursor_stays_on_its_job_as_rows_come_and_go(open_console):
    screen = open_console(view="queue").move_to("big-fit")
    screen.farm.change("jobs", [lab.job(1, "early", "user1", "active", 5)], ["404", "412"])
    assert "big-fit" in screen.wait("early").cursor
    screen.farm.change("jobs", gone=["409"])
    assert "sweep" in screen.wait("big-fit", gone=True).cursor


def test_sorting_by_a_column_and_inverting(open_console):
    screen = open_console(view="load").press(">", ">", ">", "I")
    assert "▼LOAD" in screen.text
    assert "hu02" in screen.cursor


@pytest.mark.parametrize("keys", ["2", "3", "4", "5", "5 tab", "6", "6 tab", "7", "!", "D", "V"])
def test_every_table_sorts_by_each_column_filters_and_exports(open_console, tmp_path, keys):
    screen = open_console().press(*keys.split())
    pane = screen.settle().shell.page.focused
    count = pane.rows.matched
    for _ in pane.columns:
        screen.press(">").lines()
        assert pane.rows.matched == count > 0
    screen.press("x", "ctrl+u").type(f"{tmp_path}/out.json").press("enter").wait("wrote")
    assert len(json.loads((tmp_path / "out.json").read_text())) == count
    screen.press("/").type("nosuchrow").wait("Nothing matches")


def test_an_array_folds_and_stands_for_all_of_its_tasks(open_console):
    screen = open_console(view="queue").move_to("sweep")
    assert screen.text.count("sweep") == 1
    assert screen.press("z").text.count("sweep") > 30
    assert screen.press("j", "j", "z").text.count("sweep") == 1
    screen.press("h").wait("Hold these 40 jobs?").press("y").wait("40 held")
    assert sent(screen, Hold) == [Hold(tuple(f"417[{n}]" for n in range(1, 41)))]


def test_marking_one_and_a_range(open_console):
    screen = open_console(view="queue").move_to("render-430").press("space", "j", "j", "v")
    screen.move_to("train-a").press("space", "c", "y").wait("5 cancelled")
    assert sent(screen, Cancel) == [Cancel(("412", "430", "431", "432", "433"))]
    assert "marked" not in screen.press("enter").text


def test_the_confirmed_list_does_not_shift(open_console):
    screen = open_console(view="queue").press("/").type("render-44").press("enter", "*", "c")
    screen.farm.change("jobs", [lab.job(999, "render-44x", "user1", "queued", 1)], ["440"])
    screen.settle().press("y").wait("10 cancelled")
    assert sent(screen, Cancel) == [Cancel(tuple(map(str, range(440, 450))))]


def test_declining_changes_nothing(open_console):
    screen = open_console(view="queue").press("c", "n", "c", "escape").settle()
    assert sent(screen, Cancel) == []


def test_a_user_is_offered_only_their_own_jobs(open_console):
    screen = open_console(lab.lab("user1"), "queue").move_to("train-b")
    assert "cancel" not in screen.text
    assert screen.press("c").shell.dialog is None
    screen.press("/").type("train").press("enter", "*", "c")
    screen.wait("Left out, as it does not apply: 1").press("y").wait("cancelled job 412")
    assert sent(screen, Cancel) == [Cancel(("412",))]
    assert "Drain" not in screen.press("3", ":").text + screen.press("escape", "?").text
    assert "Only a manager may see hooks" in screen.press("6").text


def test_links_lead_on_and_back(open_console):
    screen = open_console(view="events").move_to("drained ty01").press("enter").settle()
    screen.press("enter").wait("node ty01 state: free → offline").press("j", "enter")
    screen.wait("Host ty01").press("enter").wait("Partition compute")
    screen.press("J").wait("Queue of compute").move_to("md-run").press("enter").settle()
    screen.press("enter").wait("Host hu02").press("J").wait("md-run")
    assert "drained ty01" in screen.press(*["escape"] * 8).cursor


def test_enter_on_what_needs_attention_goes_to_its_cause(open_console):
    screen = open_console().press("shift+tab", "right", "enter")
    assert "Sensor ress.hu01" in screen.text


@pytest.mark.parametrize(
    ("condition", "line"), [("down", "! nd1 down"), ("powered down", "Nothing needs attention")]
)
def test_a_host_at_rest_needs_no_attention(open_console, condition, line):
    tables = {table: [] for table in lab.TABLES}
    tables["hosts"] = [lab.host("nd1", 1, 0, 0, condition=condition)]
    assert line in open_console(lab.lab(**tables)).text.splitlines()[1]


def test_the_palette_runs_an_action(open_console):
    screen = open_console().press(":").type("worst").press("enter")
    assert "Host tn02" in screen.text


def test_an_export_holds_no_formula_and_overwrites_nothing(open_console, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1", " @x", "-2", "a,b\n\x1b[2J"]
    jobs = [lab.job(n, name, "user1", "queued", 1, priority=-3) for n, name in enumerate(names)]
    screen = open_console(lab.lab(jobs=jobs)).press("x", "enter").wait("wrote 4 rows")
    with open("jobs.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", "' @x", "'-2", "a,b\\n\\x1b[2J"]
    assert rows[0]["priority"] == "-3"
    screen.press("x", "enter").wait("exists already")


def test_a_lost_link_keeps_the_data_and_mends_itself(open_console):
    screen = open_console(view="queue").move_to("train-b")
    screen.farm.cut("no route to host")
    screen.wait("Data is 0s old; retrying: no route to host")
    assert "train-b" in screen.cursor
    assert "cancel" not in screen.text
    screen.farm.tables["jobs"] = lab.JOBS[2:]
    screen.farm.outage = ""
    assert "train-b" in screen.wait("head up").wait("notebook", gone=True).cursor


def test_a_folded_array_tells_the_states_of_its_tasks(open_console):
    screen = open_console(view="queue")
    tasks = [job for job in lab.TABLES["jobs"] if job.array]
    screen.farm.change("jobs", [replace(task, state="held") for task in tasks[-3:]])
    screen.wait("37 queued, 3 held")
    ended = replace(tasks[-1], state="done", ended=lab.NOW)
    screen.farm.change("jobs", [ended, replace(tasks[-2], state="held")], [tasks[-3].id])
    # Neither the first task nor the last is held.
    screen.move_to("37 queued, 1 held, 1 done").press("u").wait("Release this job?")


def test_moving_offers_only_where_a_job_can_go(open_console):
    screen = open_console(lab.lab("user2")).settle().move_to("render-421").press("m")
    assert [choice.label for choice in screen.shell.dialog.choices] == ["FAST1", "FAST2"]


def test_the_job_that_ended_last_comes_first_of_the_ended(open_console):
    jobs = [lab.job(n, f"job-{n}", "user1", "done", 99, ended=lab.NOW - 9 + n) for n in (1, 2)]
    text = open_console(lab.lab(jobs=[*jobs, lab.job(3, "job-3", "user1", "held", 1)])).text
    assert text.index("job-3") < text.index("job-2") < text.index("job-1")


def test_a_host_shows_its_settings_and_their_origin(open_console):
    setting = Setting("priority", "5 (not enforced)", "hook grow")
    host = lab.host("nd1", 4, 0, 1.0, origin="ops, by qmgr", settings=(setting,))
    text = open_console(lab.lab(hosts=[host]), "load").press("enter").text
    assert re.search(r"priority +5 \(not enforced\) +hook grow", text)
    assert "ops, by qmgr" in text


def test_the_output_is_searched_from_the_jobs_facts(open_console):
    screen = open_console(view="queue").move_to("train-a").press("enter").wait("following")
    screen.press("/").type("loss").press("enter").wait("/loss")
