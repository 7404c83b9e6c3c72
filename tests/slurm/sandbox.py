"""A throw-away real Slurm on loopback, with all its state in one folder."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.support.waiting import until

PATH = f"{os.environ['PATH']}:/usr/sbin"
HOST = socket.gethostname().partition(".")[0]
USERS = ("root", "games", "www-data", "nobody")
AWKWARD_NAMES = (
    *(b"with spaces in it", b"a|b|c", b"[red]x[/]", b"[/nope]", "héllo-世界-🚀".encode()),
    *(b"line1\nline2", b"\nopens with a break", b"tab\there", b"esc\x1b[31mred", b"us\x1fsep"),
    *(b'quo"te\\back', b"bad\xffutf8", b"x JobState=RUNNING", b"L" * 300),
)
# Slurm takes the last of two values, so these also move an exported configuration in.
PLUMBING = """\
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={port}
SlurmUser=root
AuthInfo=socket={root}/munge.sock
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool-%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/%n.pid
MailProg=/bin/true
KillWait=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=100000,sched_interval=1,requeue_delay=1
"""
NODE = f"NodeHostname={HOST} NodeAddr=127.0.0.1 Port=1 CPUs=4 RealMemory=4096"
CLUSTER = f"""\
ClusterName=sandbox
SlurmctldHost={HOST}(127.0.0.1)
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
MaxJobCount=200000
GresTypes=fpga
Licenses=matlab:2,ansys:10
NodeName=n01 {NODE} Features=intel,ssd
NodeName=n02 {NODE} Features=amd Gres=fpga:2
NodeName=n03 {NODE} Features=intel
PartitionName=batch Nodes=n[01-03] Default=YES MaxTime=7-00:00:00
PartitionName=debug Nodes=n01 MaxTime=30 DenyAccounts=banned
PartitionName=staff Nodes=ALL AllowGroups=games MaxTime=INFINITE
PartitionName=physics Nodes=ALL AllowAccounts=physics
PartitionName=parked Nodes=ALL State=DOWN
"""


def obstacle():
    """Why no sandbox can run here, or nothing."""
    if missing := [p for p in ("slurmctld", "slurmd", "munged") if not shutil.which(p, path=PATH)]:
        return f"{missing[0]} is not installed (Debian: slurm-wlm and munge)"
    if os.getuid() != 0:
        return "running jobs as several users needs root"
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        return "Slurm would listen beyond loopback, as the host's name is not 127.0.0.1"
    return ""


class Sandbox:
    """Use it in `with`. Each node gets a slurmd, and a free port in place of its own."""

    def __init__(self, configuration=CLUSTER):
        self.root = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.root.chmod(0o755)
        self.work = self.root / "work"
        self.work.mkdir()
        self.work.chmod(0o1777)
        self.file = self.root / "slurm.conf"
        self._daemons = {}
        self._nodes = []
        self._configure(configuration)

    def _configure(self, configuration):
        with ExitStack() as held:

            def free_port():
                return held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]

            lines = []
            for words in map(str.split, configuration.splitlines()):
                if any(word.startswith("Port=") for word in words):
                    self._nodes.append(words[0].removeprefix("NodeName="))
                    words = [f"Port={free_port()}" if w.startswith("Port=") else w for w in words]
                lines.append(" ".join(words))
            plumbing = PLUMBING.format(root=self.root, port=free_port())
        self.file.write_text("\n".join([*lines, plumbing]))
        if "fpga" in configuration:
            (self.root / "gres.conf").write_text("NodeName=n02 Name=fpga Count=2 Flags=CountOnly\n")
        (self.root / "munge.key").touch(0o600)
        (self.root / "munge.key").write_bytes(os.urandom(128))

    def __enter__(self):
        try:
            files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
            options = [f"--{option}={self.root}/munge.{end}" for option, end in files.items()]
            self._start("munged", "munged", "-F", "--origin=127.0.0.1", *options)
            self._until((self.root / "munge.sock").exists)
            self.start_controller()
            for node in self._nodes:
                self._start(node, "slurmd", "-D", "-N", node)
            self.await_idle()
        except BaseException:
            self._remove()
            raise
        return self

    def __exit__(self, *exception):
        try:
            # Slurm must end its jobs itself: they would outlive slurmd.
            self.run("scontrol", "update", "PartitionName=batch", "State=DOWN", check=False)
            self.clear("RUNNING,SUSPENDED,CONFIGURING,COMPLETING")
        finally:
            self._remove()

    def _remove(self):
        for daemon in reversed(self._daemons.values()):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.root)

    def _start(self, name, *command):
        with open(self.root / f"{name}.log", "a") as log:
            self._daemons[name] = subprocess.Popen(
                command,
                env=self.environment(),
                cwd=self.root,  # where a core file would go
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start_controller(self):
        self._start("slurmctld", "slurmctld", "-D")
        self._until(lambda: "is UP" in self.run("scontrol", "ping", check=False))

    def await_idle(self):
        self._until(lambda: set(self.run("sinfo", "-hNa", "-o", "%t").split()) == {"idle"})

    def _until(self, condition):
        def checked():
            for name, daemon in self._daemons.items():
                assert daemon.poll() is None, (self.root / f"{name}.log").read_text()
            return condition()

        until(checked)

    def stop_controller(self):
        self._daemons["slurmctld"].terminate()
        self._daemons.pop("slurmctld").wait()

    def environment(self):
        return {"PATH": PATH, "SLURM_CONF": str(self.file)}

    def run(self, *command, user="root", check=True):
        account = pwd.getpwnam(user)
        done = subprocess.run(
            command,
            env=self.environment(),
            cwd=self.work,
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=[],
            capture_output=True,
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="backslashreplace").strip()

    def sbatch(self, *options, script="sleep 600", user="root"):
        return self.run("sbatch", "--parsable", *options, "--wrap", script, user=user)

    def states(self, id):
        return set(self.run("squeue", "-h", "-t", "all", "-j", id, "-o", "%T").split())

    def await_state(self, id, *states):
        until(lambda: self.states(id) == set(states))

    def clear(self, states="PENDING,RUNNING,SUSPENDED,CONFIGURING,COMPLETING"):
        def cleared():
            if ids := set(self.run("squeue", "-ha", "-t", states, "-o", "%F").split()):
                self.run("scancel", *ids, check=False)
            return not ids

        until(cleared)

    def fill(self, count):
        """Plain jobs of several users, named `job-N`. All but the first few wait."""
        loop = 'for i in $(seq "$@"); do sbatch -Q -o /dev/null -J job-$i -t $((600 + i % 25))'
        loop += ' -n $((1 + i % 3)) --wrap "sleep 30000"; done'

        def submit(first, user):
            self.run("sh", "-c", loop, "sh", str(first), str(len(USERS)), str(count), user=user)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(submit, range(1, len(USERS) + 1), USERS))
