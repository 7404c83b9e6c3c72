"""Machines of our own: each has its network, host name, accounts and sshd, in namespaces."""

import json
import os
import shutil
import signal
import site
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.cluster import of_module
from tests.support.waiting import until

SOURCE = Path(__file__).parents[2]
USERS = {"root": 0, "user1": 61001, "user2": 61002, "ops": 61003}
LAB_GROUP = 61100
TOOLS = ("unshare", "nsenter", "ip", "nft", "ssh", "ssh-keygen", "sshd", "setpriv")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def lacking():
    """Why these tests cannot run here, if they cannot."""
    if os.getuid() != 0:
        return "network namespaces and other accounts need root"
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=SYSTEM_PATH)]:
        return f"not installed: {', '.join(missing)}"
    return None


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout.strip()


def install(root):
    """The product and its Python where every account can run them: a checkout is often private."""
    base = Path(sys.base_prefix)
    python = Path(sys.executable).resolve()
    if any(not folder.stat().st_mode & 0o001 for folder in (base, *base.parents)):
        skipped = shutil.ignore_patterns("site-packages", "test", "include", "share", "*.a")
        shutil.copytree(base, root / "python", symlinks=True, ignore=skipped)
        python = root / "python" / python.relative_to(base.resolve())
    environment = {"LD_LIBRARY_PATH": str(root / "python/lib")}
    run(python, "-m", "venv", "--without-pip", root / "venv", env=environment)
    [packages] = root.glob("venv/lib/*/site-packages")
    tools = shutil.ignore_patterns("*.pth", "mypy*", "pip*", "hypothesis*", "ruff*")
    shutil.copytree(site.getsitepackages()[0], packages, ignore=tools, dirs_exist_ok=True)
    for package in ("console", "engine", "themes", "sample_cluster"):
        shutil.copytree(SOURCE / package, packages / package, dirs_exist_ok=True)
        run(sys.executable, "-m", "compileall", "-q", packages / package)
    for name in ("pse", "pse-console", "mpq", "pbsmpich"):
        script = root / "venv/bin" / name
        _, _, body = (Path(sys.executable).parent / name).read_text().partition("\nimport ")
        script.write_text(f"#!{root}/venv/bin/python\nimport {body}")
    run("chmod", "-R", "a+rX", root)
    run("chmod", "a+x", *root.glob("venv/bin/p*"), root / "venv/bin/mpq")


class Machine:
    def __init__(self, site, name, address):
        self.site, self.name, self.address = site, name, address
        self.folder = site.root / name / "pse"
        self._holder = subprocess.Popen(["unshare", "--net", "--mount", "--uts", "sleep", "inf"])
        self.pid = self._holder.pid
        until(lambda: psutil.Process(self.pid).name() == "sleep")
        self._network = os.readlink(f"/proc/{self.pid}/ns/net")

    def command(self, *command, user="root", **variables):
        home = self.site.root / "home" / user
        environment = {
            "PATH": f"{self.site.installed}/venv/bin:{SYSTEM_PATH}",
            "HOME": home,
            "PSE_FARM": self.folder,
            "LANG": "C.UTF-8",
            "LD_LIBRARY_PATH": self.site.installed / "python/lib",
            **variables,
        }
        account = [f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "--init-groups"]
        return [
            *("nsenter", f"--target={self.pid}", "--net", "--mount", "--uts"),
            *("setpriv", *account),
            *("env", "-i", f"--chdir={home}", *(f"{k}={v}" for k, v in environment.items())),
            *map(str, command),
        ]

    def attempt(self, *command, **options):
        return subprocess.run(self.command(*command, **options), capture_output=True, text=True)

    def run(self, *command, **options):
        return run(*self.command(*command, **options))

    def pse(self, *arguments, **options):
        return self.run("pse", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.pse(*arguments, "--json", **options))

    def cut_off(self):
        hooks = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; {side} eth0 drop; }}; "
            for hook, side in (("input", "iifname"), ("output", "oifname"))
        )
        self.run("nft", f"table inet cut {{ {hooks} }}")

    def reconnect(self):
        self.run("nft", "delete table inet cut")

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(OSError):
                if os.readlink(f"/proc/{process.pid}/ns/net") == self._network:
                    found.append(process)
        return found

    def kill_daemons(self):
        [daemons] = of_module("engine.head", self.processes())
        daemons.kill()
        until(lambda: daemons not in self.processes())

    def destroy(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.Error):
                    process.send_signal(signal.SIGKILL)
        self._holder.wait()


class Site:
    """The machines are joined by a bridge in a namespace of its own, so nothing leaves them."""

    def __init__(self, root, installed, names):
        self.root, self.installed = root, installed
        self.machines = {}
        self._addresses = {name: f"10.77.0.{n}" for n, name in enumerate(names, 1)}
        self._write_accounts()

    def boot(self):
        switch = self._add("switch", "")
        switch.run("sh", "-ec", "ip link add lan type bridge; ip link set lan up")
        for name, address in self._addresses.items():
            machine = self._add(name, address)
            cable = f"ip link add {name} type veth peer name eth0 netns {machine.pid}"
            switch.run("sh", "-ec", f"{cable}; ip link set {name} master lan up")
            machine.run("sh", "-ec", self._boot_script(machine))

    def destroy(self):
        for machine in self.machines.values():
            machine.destroy()

    def _add(self, name, address):
        self.machines[name] = Machine(self, name, address)
        return self.machines[name]

    def _boot_script(self, machine):
        etc = self.root / "etc"
        return f"""
            hostname {machine.name}
            ip link set lo up; ip address add {machine.address}/24 dev eth0; ip link set eth0 up
            for file in passwd group hosts; do mount --bind {etc}/$file /etc/$file; done
            mount -t tmpfs -o mode=755 run /run; mkdir /run/sshd
            mkdir -m 755 {machine.folder.parent}
            "$(command -v sshd)" -f {etc}/sshd_config
        """

    def _write_accounts(self):
        etc = self.root / "etc"
        etc.mkdir()
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", etc / "key")
        public = (etc / "key.pub").read_text()
        passwd = ["sshd:*:61000:65534::/run/sshd:/bin/false"]
        for user, uid in USERS.items():
            home = self.root / "home" / user
            (home / ".ssh").mkdir(parents=True)
            passwd.append(f"{user}:*:{uid}:{uid}::{home}:/bin/bash")
            shutil.copy(etc / "key", home / ".ssh/id_ed25519")
            (home / ".ssh/authorized_keys").write_text(public)
            (home / ".ssh/known_hosts").write_text(f"* {public}")
            (home / ".bashrc").write_text("echo a start-up file that prints\n")
            run("chown", "-R", f"{uid}:{uid}", home)
        groups = [f"{user}:x:{uid}:" for user, uid in USERS.items()]
        hosts = [f"{address} {name}" for name, address in self._addresses.items()]
        sshd = [f"HostKey {etc}/key", "StrictModes no", "UsePAM no", "PidFile none"]
        sshd.append(f"SetEnv LD_LIBRARY_PATH={self.installed}/python/lib")
        for name, lines in {
            "passwd": passwd,
            "group": [*groups, f"lab:x:{LAB_GROUP}:user1"],
            "hosts": ["127.0.0.1 localhost", *hosts],
            "sshd_config": sshd,
        }.items():
            (etc / name).write_text("\n".join(lines) + "\n")
