"""Targets for what people type at the engine's commands, and in hooks."""

import math
from contextlib import suppress

from msgspec import msgpack

from engine.cli import qsub
from engine.client import Login
from engine.hooks.pbs import quantities, texts
from engine.hooks.pbs.errors import BadResourceValueError
from engine.model import hostlist, units
from engine.model.base import Refusal
from engine.nodes import chunks, pbs_leniency, pbs_request, spec
from engine.qmgr import values
from engine.qmgr.language import content, grammar, script
from engine.schedulers.builtin import job_rules
from engine.sensors import requirement
from tests.fuzz.registry import saved, target

OFFERS = [("n1", ("big",), 8), ("n2", ("big", "ssd"), 4), ("n3", (), 1)]
READINGS = {"ssd": True, "scratch": 12.0, "os": "linux"}
VALUE_KINDS = (*values.NUMERIC, *values.LISTS, "boolean", "string", "node_state", "queue_type")


@target("n[01-16,20] gpu[1-2]x[8-10],head", "a[ 1 - 3 ]")
def host_ranges(text):
    hosts = hostlist.expand(text)
    assert hostlist.expand(hostlist.compress(hosts)) == hosts


@target("1.5G", "16 mib", "90", "1d 2h30m", "1:30:00.5")
def sizes_and_durations(text):
    try:
        units.format_size(units.parse_size(text))
    except Refusal:
        assert 0 <= units.parse_duration(text) <= units.DURATION_LIMIT


@target("select[ssd && !(scratch>=1e1 || os=='a b')] rusage[gpu=2:m=.5] order[-scratch]", "os!=x")
def requirements(text):
    """A condition, as `pse why` writes it, means what it did."""
    parsed = requirement.parse(text)
    for term in parsed.select:
        try:
            again = requirement.parse(f"select[{term}]")
        except Refusal as refusal:
            assert "longer than" in str(refusal) or "levels" in str(refusal)
        else:
            assert all(t.holds(READINGS.get) for t in again.select) == term.holds(READINGS.get)


@target("nodes=1:ssd+n1:ppn=2+1", "2:big:ppn=4")
def node_specs(text):
    parts = spec.parse(text)
    assert bool(spec.fit(parts, OFFERS)) != bool(spec.obstacle(parts, OFFERS))
    with suppress(Refusal):  # it may have grown past the limit
        assert spec.parse(spec.unparse(parts)) == parts


@target("2:ncpus=4:mpiprocs=2:mem=1gb:ngpus=1:ssd=true\nscatter", "host=n1+1:ompthreads=2\npack")
def select_chunks(text):
    select, _, place = text.partition("\n")
    assert 0 < spec.slots(chunks.parse(select, place).parts) <= spec.SLOT_LIMIT


@target("1-100", "1,5, 10-50:10")
def array_specs(text):
    assert 0 < len(job_rules.array_indices(text)) <= job_rules.ARRAY_LIMIT


@target(
    b"#!/bin/sh\n#PBS -N 'a b' -q main@head -j oe -o h:~/out/$PBS_JOBID # why\n"
    b"#PBS -l nodes=2:ppn=4:gpus=1,\\\n walltime=1:02:00:00 -J 1-9:2 -h\ntrue\n",
    b'#PBS -l select=2:ncpus=2:mem=1gb -l place=pack:excl -v A=1,B="x,y",C -m abe\r\n'
    b"#PBS -W depend=afterok:12.head:13[],umask=027 -S /bin/sh -d sub -e ${HOME}/e\r\n",
)
def pbs_scripts(data):
    """All that `qsub` does with a script before it asks the head."""
    text, settings = qsub._script(str(saved("job.sh", data)), "#PBS")
    login = Login(folder=b"/nowhere", environment={b"HOME": b"/nowhere"}, umask=0o22)
    submit = qsub._submission(login, [], text, pbs_leniency.sift(settings)[0])
    msgpack.encode((qsub._with_paths(submit, "slurm"), pbs_request.attributes(submit)))


@target(
    'create hook h event="periodic,queuejob", freq = 5; list node n1,n2@default # all\n',
    "s q main max_run += [u:user1 = 2], \\\n resources_max.mem-=1gb\nunset server comment\n",
    "import hook h application/x-python base64 'a b.py'\nhelp set\nactive queue main\n",
)
def qmgr_language(text):
    lines = iter(text.split("\n"))
    for directive in script.directives(lambda prompt: next(lines, None)):
        try:
            msgpack.encode(grammar.parse(directive))
        except grammar.Misread as error:
            raise Refusal(str(error)) from error


@target("12\n-3", "1.5\n2e3", "4gb\n1kw", "1:30:00\n90", "[u:a=4],[g:b=1]\n[u:a]", "offline\nfree")
def qmgr_values(text):
    """What is stored can be set again, as when the output of `print` is fed back."""
    first, _, second = text.partition("\n")
    for kind in VALUE_KINDS:
        stored = ""
        for operator, value in (("=", first), ("+=", second), ("-=", first)):
            with suppress(ValueError, Refusal):
                stored = values.assigned(kind, stored, operator, value)
            assert not stored or values.assigned(kind, "", "=", stored) == stored


@target(b"aW1wb3J0\r\nIHBicw==\nCg==\n")
def qmgr_base64(data):
    assert content.decoded(content.encoded(data, "base64"), "base64") == data
    content.decoded(data, "base64")


@target("10gb", "3kw", "1:30:00.5", "2:ncpus=4+mem=1gb", "pack:group=rack")
def pbs_quantities(text):
    """Each raises what PBS's raises."""
    with suppress(TypeError):
        size = quantities.size(text)
        assert size == quantities.size(str(size)) and size + 0 >= size
    with suppress(BadResourceValueError):
        assert math.isfinite(quantities.duration(text))
    with suppress(BadResourceValueError):
        texts.place(text)
    with suppress(ValueError, OverflowError):
        texts.select(text).increment_chunks({0: 1, 1: "50%"})
