import pytest

from tests.keeper.bench import HOST, Bench


@pytest.fixture
async def bench(cluster):
    bench = Bench(cluster.folder)
    await bench.up()
    yield bench
    await bench.down()
    faults = cluster.folder.machine(HOST) / "keeper" / "faults.log"
    assert not faults.exists() or faults.read_text() == ""
