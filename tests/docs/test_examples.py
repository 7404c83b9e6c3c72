"""The manual's examples are run, and its links lead somewhere."""

import argparse
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from engine import config
from engine.cli.main import prepare
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SITE = """\
hosts:
  n1: {slots: 2, local: true, properties: [dual], dpus: [{memory: 24G}]}
  n[2-3]: {slots: 1, local: true, properties: [single]}
"""
SENSOR = """\
#!/bin/sh
printf -- '- {resource: %s, type: number, value: 50, locale: all}\\n' scratch gpu
echo ---
exec sleep 1d
"""


def blocks(page, language):
    text = (ROOT / page).read_text()
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [body for name, body in found if name == language]


@pytest.fixture
def lab(cluster, tmp_path):
    """Has the programs and files that the examples name."""
    for name in ("fit", "train", "myprog"):
        (tmp_path / name).symlink_to("/bin/true")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "h1.py").write_text("import pbs\n")
    cluster.write(cluster.folder.database.read_text().replace("n1 n2", "n[1-3]"), SITE)
    return cluster


def shell(cluster, script, folder):
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        env=cluster.environment(),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme(lab, tmp_path):
    script = blocks("README.md", "sh")[1].replace("pse-console\n", "")
    assert shell(lab.up(), script, tmp_path).startswith("1\nhello\n")


@pytest.mark.parametrize("page", ["hooks", "qmgr", "upkeep", "mpi"])
def test_a_pages_first_commands_succeed(lab, tmp_path, page):
    shell(lab.up(), blocks(f"docs/{page}.md", "sh")[0], tmp_path)


def test_the_jobs_page(lab, tmp_path):
    [session] = blocks("docs/jobs.md", "console")
    script = "\n".join(re.findall(r"^\$ (.*)", session, re.MULTILINE)).replace("412", "1")
    assert shell(lab.up(), script, tmp_path).startswith("1\njob 1 ")


def test_the_sensors_page(lab):
    commands, sensor, _ = blocks("docs/sensors.md", "sh")
    for name, text in {"ress.master": sensor, "ress.n1": SENSOR}.items():
        (lab.folder.sensors / name).write_text(text)
        (lab.folder.sensors / name).chmod(0o755)
    lab.up()
    until(lambda: {"gpu", "matlab"} <= {row["name"] for row in lab.json("resources")})
    assert "floating seats" in shell(lab, commands, lab.folder.root)


def test_the_example_hook_does_what_it_says(lab, tmp_path):
    (tmp_path / "h1.py").write_text(blocks("docs/hooks.md", "python")[0])
    lab.up().pse("qmgr", "-c", "create hook h1 event=periodic")
    lab.pse("qmgr", "-c", "import hook h1 application/x-python default h1.py")
    lab.pse("hook-run", "h1")
    assert "mom1" in [host["name"] for host in lab.json("hosts")]
    assert [job["name"] for job in lab.json("mpq", "--all")] == ["tidy"]


def test_the_cluster_page(cluster):
    database, session = blocks("docs/cluster.md", "")
    cluster.write(database, blocks("docs/cluster.md", "yaml")[0])
    assert cluster.run("check").returncode == 0
    command, answer = session.split("\n", 1)
    assert cluster.run(*command.split()[2:]).stdout == answer


def test_the_dpus_page(cluster):
    database = cluster.folder.database.read_text().replace("n1 n2", "gpu01 hu01")
    cluster.write(database, blocks("docs/dpus.md", "yaml")[0])
    assert config.load(cluster.folder).hosts["hu01"].dpus[0].memory == 64 << 20


@pytest.mark.parametrize("page", ["docs/hosts.md", "docs/slurm.md"])
def test_commands_for_other_machines_are_well_formed(page):
    """tests/remote and tests/slurm go through the same steps on real ones."""
    lines = re.findall(r"^pse (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    assert lines
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        parser = argparse.ArgumentParser()
        prepare(parser, name)
        assert parser.parse_known_args(arguments)[1] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        text = (page.parent / (target or page.name)).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        anchors = {re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-") for words in headings}
        assert not anchor or anchor in anchors, f"{target}#{anchor}"
