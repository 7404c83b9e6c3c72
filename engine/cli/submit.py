from __future__ import annotations

import argparse
import os
import re

from engine.cli.common import argument, word_list
from engine.cli.waiting import Patient, complain, exit_status
from engine.model.base import Refusal
from engine.model.job_requests import Submit, Wait
from engine.model.text import typed
from engine.model.units import parse_duration, parse_size


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"
    add = parser.add_argument
    add("-N", "--name", default="", type=typed, help="default: the program's")
    add("-p", "--partition", type=typed, help="default: $PSE_PARTITION, or the cluster's")
    add("-l", dest="nodes", type=argument(_nodes), metavar="nodes=SPEC",
        help="hosts and slots, as nodes=2:ppn=4")  # fmt: skip
    add("--pmem", type=argument(parse_size), metavar="SIZE", help="memory on a shared DPU")
    add("--exclusive", action="store_true", help="have a DPU alone")
    add("-t", "--time", type=argument(parse_duration), metavar="LIMIT", help="90, 10m or 1:30:00")
    add("--priority", type=int, metavar="N", help="the operating system's; default: $PSE_PRIORITY")
    add("-R", dest="requirement", default=[], action="append", type=typed,
        help="as 'select[ssd] rusage[gpu=2] order[scratch]'")  # fmt: skip
    add("--array", default="", type=typed, metavar="RANGE", help="as 1-100 or 1,5,10-50:10")
    add("--after", default=[], action="extend", type=word_list, metavar="ID",
        help="start only once these jobs have succeeded")  # fmt: skip
    add("--hold", action="store_true", help="wait for `pse release`")
    add("-o", "--output", default="", metavar="FILE", help="default: kept for `pse log`")
    add("--pref-comm", type=word_list, metavar="MEDIA", help="default: $PSE_PREF_COMM")
    add("--wait", action="store_true", help="wait for the job, and exit with its status")
    add("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(misuse=parser.error)


def run(args: argparse.Namespace) -> int:
    command = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not command:
        args.misuse("name a command, as in `pse submit -- ./train --epochs 3`")
    with Patient(args.farm) as head:
        login = head.client.login()
        submit = Submit(
            tuple(map(os.fsencode, command)),
            login.folder,
            login.environment,
            umask=login.umask,
            name=args.name,
            partition=args.partition or preferred_partition(),
            nodes=args.nodes or "",
            pmem=args.pmem,
            exclusive=args.exclusive,
            limit=args.time,
            priority=priority(args.priority),
            requirement=" ".join(args.requirement),
            array=args.array,
            after=tuple(args.after),
            hold=args.hold,
            output=os.fsencode(args.output),
            pref_comm=tuple(args.pref_comm or preferred_media()),
        )
        id = head.client.call(submit)  # never asked twice: that might make two jobs
        print(id, flush=True)
        failures = complain(head.call(Wait((id,)))) if args.wait else []
    return exit_status(failures)


def _nodes(text: str) -> str:
    name, _, spec = typed(text).partition("=")
    if name.strip().lower() != "nodes" or not spec:
        raise Refusal(f"{text!r} is not nodes=SPEC; write it like nodes=2:ppn=4")
    return spec


def _variable(name: str) -> str:
    return typed(os.environ.get(name, "")).strip()


def preferred_partition() -> str:
    return _variable("PSE_PARTITION")


def preferred_media() -> list[str]:
    """Inside a job the variable says what that job was given, not what the user prefers."""
    return [] if "PSE_JOB_ID" in os.environ else word_list(_variable("PSE_PREF_COMM"))


def priority(given: int | None) -> int | None:
    text = _variable("PSE_PRIORITY") if given is None else str(given)
    if text and not re.fullmatch(r"[-+]?[0-9]{1,9}", text):
        source = "PSE_PRIORITY" if given is None else "--priority"
        raise Refusal(f"{source} is {text!r}; it must be a whole number from 0 to 63")
    return int(text) if text else None
