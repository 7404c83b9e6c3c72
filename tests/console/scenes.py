"""Every view, page, dialog and state, as the keys that lead to it from the overview."""

from console.actions import VIEWS
from engine.model.session import Status
from tests.console import lab
from tests.console.standin import settle
from tests.support.waiting import until

MANY_HOSTS = [
    lab.host(f"nd{n:04}", 4, n * 7 % 5, 1.0, silent=n % 97 == 0, drained=n % 131 == 0)
    for n in range(1, 1001)
]


class Keeping(lab.StandIn):
    can_keep = True


def keeping():
    farm = lab.lab()
    return Keeping(farm.welcome, farm.tables, farm.answers)


def unanswered():
    farm = lab.lab()
    farm.answers |= dict.fromkeys(lab.JobAction.__subclasses__(), lambda request: ...)
    return farm


# Keys are separated by blanks; text in quotes is typed.
KEYS = {
    **{view: str(key) for key, view in enumerate(VIEWS, 1)},
    "attention": "!",
    "help": "?",
    "filtered": "2 / 'user:user1' enter > > space space",
    "job": "2 j j enter",
    "waiting-job": "2 j j j j j enter",
    "output": "2 j j o / 'loss' enter",
    "host": "3 enter",
    "host-map": "M",
    "partition": "4 j enter",
    "resource": "5 j enter",
    "sensor": "5 tab enter",
    "hook": "6 G enter",
    "run": "6 G t",
    "event": "7 j enter",
    "dpus": "D",
    "why": "2 j j j j j w",
    "confirm": "2 / 'render' enter * c",
    "results": "2 / 'render' enter * c y",
    "move": "2 j j j j j m",
    "drain": "3 d 'swap'",
    "access": "4 G a 'user2'",
    "submit": "2 j j S tab tab 'gpu'",
    "frequency": "6 f",
    "export": "2 x",
    "palette": ": 'sort'",
    "themes": "T",
}
STATES = {
    "empty": (lambda: lab.lab(**{table: [] for table in lab.TABLES}), ""),
    "loading": (lambda: lab.lab(**dict.fromkeys(lab.TABLES)), ""),
    "disconnected": (lab.lab, "cut"),
    "outage": (lambda: lab.lab(status=[Status("squeue: no controller", lab.NOW - 130)]), "2"),
    "not-a-manager": (lambda: lab.lab("user1"), ""),
    "thousand-hosts": (lambda: lab.lab(hosts=MANY_HOSTS), "M"),
    "progress": (unanswered, "2 / 'render' enter * c y"),
    "quit": (keeping, "q"),
}
SCENES = {name: (lab.lab, keys) for name, keys in KEYS.items()} | STATES


def keys_of(script):
    return [key for word in script.split() for key in (word[1:-1] if "'" in word else [word])]


def play(shell, farm, script, size):
    until(lambda: farm.watched == len(shell.cluster.tables))
    for key in keys_of(script):
        settle(shell, size)
        if key == "cut":
            farm.cut("ssh: connect to host lab port 22: No route to host")
            until(lambda: shell.work(1) is None or shell.cluster.lost)
        else:
            shell.press(key)
    settle(shell, size)
