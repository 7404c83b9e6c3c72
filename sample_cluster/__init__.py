"""A cluster folder that runs on any Linux machine, and the attributes of its hooks."""

HOOKS = {
    "feed": {"event": "periodic", "freq": "3"},
    "drain-full": {"event": "periodic", "freq": "5"},
    "reap": {"event": "periodic", "freq": "8"},
    "time-limit": {"event": "queuejob"},
}
