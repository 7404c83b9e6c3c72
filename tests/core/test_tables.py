import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.base import Caller, Refusal
from engine.model.hosts import Host
from engine.runtime import tables
from engine.runtime.tables import Table

CALLER = Caller("user1", 1, 1)
STEPS = st.lists(
    st.tuples(st.sampled_from(["put", "remove", "take"]), st.sampled_from("abcdef"), st.integers())
)


async def test_a_watcher_ends_with_the_table_whenever_it_reads(monkeypatch):
    monkeypatch.setattr(tables, "PIECE_ROWS", 2)
    monkeypatch.setattr(tables, "COALESCE", 0)
    examples = []
    given(STEPS)(lambda steps: examples.append(steps))()

    for steps in examples:
        table, copy = Table(Host), {}
        stream = table.watch(CALLER)
        for step, name, slots in [*steps, *[("take", "z", n) for n in range(6)]]:
            if step == "remove":
                table.remove(name)
                continue
            table.remove(name)
            table.put(Host(name, slots))
            if step == "take":
                changes = await anext(stream)
                copy |= {row.key: row for row in changes.rows}
                copy = {key: row for key, row in copy.items() if key not in changes.gone}
        assert copy == table.rows
        await stream.aclose()
        assert not table.watched


async def test_a_table_that_is_loading_is_not_complete():
    table = Table(Host)
    table.set_loading(True)
    stream = table.watch(CALLER)
    assert not (await anext(stream)).complete
    table.set_loading(False)
    assert (await anext(stream)).complete


async def test_a_reader_that_fell_far_behind_starts_over(monkeypatch):
    monkeypatch.setattr(tables, "PIECE_ROWS", 1)
    table = Table(Host)
    stream = table.watch(CALLER)
    await anext(stream)
    for number in range(1_000):
        table.put(Host(str(number)))
        table.remove(str(number))
    assert (await anext(stream)).reset


async def test_one_user_has_only_so_many_watchers(monkeypatch):
    monkeypatch.setattr(tables, "WATCHERS_PER_USER", 1)
    table = Table(Host)
    streams = [table.watch(caller) for caller in (CALLER, Caller("user2", 2, 2), CALLER)]
    await anext(streams[0])
    await anext(streams[1])
    with pytest.raises(Refusal, match="close one"):
        await anext(streams[2])


async def test_a_watcher_hears_nothing_of_rows_that_are_hidden_from_it(monkeypatch):
    monkeypatch.setattr(tables, "COALESCE", 0)
    table = Table(Host)
    table.replace_all([Host("own"), Host("lent"), Host("secret", 1)])
    stream = table.watch(CALLER)
    assert len((await anext(stream)).rows) == 3
    table.visible = lambda caller: lambda host: not host.slots
    table.put(Host("other", 1))
    changes = await anext(stream)
    assert (changes.reset, [row.key for row in changes.rows]) == (True, ["own", "lent"])
    table.replace_all([Host("lent", 1)])
    changes = await anext(stream)
    assert (changes.rows, sorted(changes.gone)) == ([], ["lent", "own"])
