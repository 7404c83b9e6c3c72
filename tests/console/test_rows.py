from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console import query
from console.cluster import JobTable
from console.panes.queue import QueuePane
from console.rows import Rows
from engine.model.session import Changes
from tests.console.lab import job

ids = st.integers(0, 15).map(str)
jobs = st.builds(
    job,
    ids,
    st.sampled_from("abc"),
    st.sampled_from(["user1", "user2"]),
    st.sampled_from(["queued", "active", "held"]),
    st.just(10),
    array=st.sampled_from(["", "x", "y"]),
)
steps = st.one_of(
    st.tuples(st.just("put"), jobs),
    st.tuples(st.sampled_from(["drop", "work", "reverse", "sort", "filter", "reset"]), ids),
    st.tuples(st.just("fold"), st.sampled_from("xy")),
)


@given(st.lists(steps, max_size=60))
def test_rows_kept_up_by_changes_equal_rows_worked_out_afresh(steps):
    table, unfolded = JobTable(), set()
    rows = Rows(table, lambda job: job.order, bool, lambda job: job.array)
    for step, value in steps:
        if step in ("put", "drop", "reset"):
            put, gone = [value] * (step == "put"), [value] * (step == "drop")
            table.apply(Changes(put, gone, step == "reset", True))
        elif step == "work":
            rows.work()
        elif step == "reverse":
            rows.reverse = not rows.reverse
        elif step == "fold":
            rows.toggle_fold(value)
            unfolded ^= {value}
        else:
            if step == "sort":
                rows.by = None if rows.by else lambda job: job.name
            else:
                rows.keep = (lambda job: job.user == "user1") if rows.keep is bool else bool
            rows.restart()
    rows.work()

    kept = list(filter(rows.keep, table.rows.values()))
    kept.sort(key=lambda job: (rows.by(job) if rows.by else 0, job.order))
    firsts = {job.array: job for job in reversed(kept)}
    shown = [j.id for j in kept if not j.array or j.array in unfolded or firsts[j.array] is j]
    shown = shown[::-1] if rows.reverse else shown
    assert rows.between(0, 99) == shown == [rows[index] for index in range(len(rows))]
    assert [rows.index(key) for key in shown] == list(range(len(shown)))
    assert Counter(job.id for job in rows.in_order()) == Counter(job.id for job in kept)
    assert table.waiting.total() == sum(job.state != "active" for job in table.rows.values())
    assert table.running_in.total() == len(table.running)
    assert set(table.running) == {id for id, job in table.rows.items() if job.state == "active"}


def test_work_stops_at_its_deadline_and_goes_on_later():
    table = JobTable()
    rows = Rows(table, lambda job: job.order, bool, lambda job: "")
    table.replace(job(n, "a", "user1", "queued", 1) for n in range(5_000))
    assert rows.work(deadline=0)
    assert 0 < len(rows) < 5_000
    assert not rows.work()
    assert len(rows) == 5_000


JOBS = [
    job("1", "Train big", "user1", "queued", 1),
    job("10", "train-small", "user10", "active", 1, hosts=("gpu1", "gpu2")),
    job("7[2]", "at 14:02", "user2", "held", 1, array="7"),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1 10 7[2]"),
        ("TRAIN", "1 10"),
        ("train big", "1"),
        ('"n big"', "1"),
        ("user:user1", "1"),
        ("user:user1*", "1 10"),
        ("user:user1,user2 state:queued", "1"),
        ("!state:held -small", "1"),
        ("-user:user1", "10 7[2]"),
        ("id:1", "1"),
        ("id:7", "7[2]"),
        ("id:7[2]", "7[2]"),
        ("host:gpu2", "10"),
        ("14:02", "7[2]"),
        ("user: ! -", "1 10 7[2]"),
        ("name:(", ""),
    ],
)
def test_filter(text, expected):
    keep = query.parse(text, QueuePane.fields)
    assert " ".join(job.id for job in JOBS if keep(job)) == expected


@given(st.text(alphabet='!-:,*?[]"\\ (useridn1'))
def test_any_text_is_a_filter(text):
    assert query.parse(text, QueuePane.fields)(JOBS[0]) in (True, False)
