from __future__ import annotations

import argparse
import math
import os
import shutil
import sys
from contextlib import suppress

from engine.cli.common import argument, connected
from engine.model import hostlist
from engine.model.base import Refusal
from engine.model.hosts import Host
from engine.nodes import mapping


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-n] [-c N] [-v] [-M] [-C LOAD] [-X LOAD] [--dry-run] PROGRAM ..."
    add, load = parser.add_argument, argument(_load)
    add("-n", dest="node_order", action="store_true", help="map in node order, not VP order")
    add("-c", dest="count", type=argument(_count), metavar="N", help="default: one for each VP")
    add("-v", dest="verbose", action="store_true", help="print PBS_NODEFILE and the mapping")
    add("-M", dest="myri", action="store_true", help="use the hosts' myri addresses")
    add("-C", dest="warn", type=load, metavar="LOAD", help="warn of hosts with a load above this")
    add("-X", dest="refuse", type=load, metavar="LOAD", help="do not start on such hosts")
    add("--dry-run", action="store_true", help="only print the mapping")
    add("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(misuse=parser.error)


def run(args: argparse.Namespace) -> int:
    program = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not (program or args.dry_run):
        args.misuse("name a program, as in `pbsmpich -c 12 myprog`")
    vps = mapping.job_vps(os.environ)
    order = mapping.node_order if args.node_order else mapping.vp_order
    ranks = order(vps, args.count or len(vps))
    if args.verbose:
        print("\n".join(vps))
    if args.verbose or args.dry_run:
        print("\n".join(f"p{rank} -> {host}" for rank, host in enumerate(ranks)), flush=True)
    hosts = tuple(dict.fromkeys(ranks))
    _check_load(args, hosts)
    fast = _fast_addresses(args, hosts) if args.myri else {}
    if not args.dry_run:
        from engine.nodes import hydra

        hydra.become_mpiexec(ranks, [_find(program[0]), *program[1:]], fast)
    return 0


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= mapping.PROCESS_LIMIT):
        raise Refusal(f"{text!r} is not a whole number from 1 to {mapping.PROCESS_LIMIT:,}")
    return int(text)


def _load(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise Refusal(f"{text!r} is not a load; write it like 0.5")


def _find(program: str) -> str:
    """On PATH or, as with mpiexec, in the current folder."""
    if found := shutil.which(program) or shutil.which(program, path=os.curdir):
        return os.path.join(os.getcwd(), found)
    raise Refusal(f"{program}: there is no such program, or it is not executable")


def _host_rows(args: argparse.Namespace) -> list[Host]:
    """Of the job's own cluster, never of one that merely is this machine's default."""
    site = "slurm" if "SLURM_JOB_ID" in os.environ else "pbs" if "PBS_JOBID" in os.environ else ""
    args.farm = args.farm or os.environ.get("PSE_FARM") or site
    if not args.farm:
        raise Refusal("this is in no cluster's job; name the cluster with --farm")
    with connected(args) as client:
        return client.read(Host)


def _check_load(args: argparse.Namespace, hosts: tuple[str, ...]) -> None:
    if args.warn is None and args.refuse is None:
        return
    try:
        loads = {row.name: row.load for row in _host_rows(args) if not row.silent}
    except Refusal as refusal:
        _warn(f"cannot read the hosts' load: {refusal}")
        loads = {}
    if args.refuse is not None and (busy := _above(args.refuse, hosts, loads)):
        raise Refusal(f"not started, since the load must be at most {args.refuse:g}: {busy}")
    if args.warn is not None and (busy := _above(args.warn, hosts, loads)):
        _warn(f"the load should be at most {args.warn:g}: {busy}")


def _above(limit: float, hosts: tuple[str, ...], loads: dict[str, float | None]) -> str:
    return ", ".join(
        f"that of {host} is {'not known' if load is None else f'{load:.2f}'}"
        for host in hosts
        if (load := loads.get(host)) is None or load > limit
    )


def _fast_addresses(args: argparse.Namespace, hosts: tuple[str, ...]) -> dict[str, str]:
    """Of all the hosts, or of none: ranks on two networks might not reach each other."""
    try:
        addresses = {row.name: row.myri for row in _host_rows(args) if row.myri}
        cause = "in site.yaml"
    except Refusal as refusal:
        addresses, cause = {}, f"({refusal})"
    if lacking := hostlist.compress(host for host in hosts if host not in addresses):
        _warn(f"no myri address for {lacking} {cause}; using the ordinary network")
        return {}
    return {host: addresses[host] for host in hosts}


def _warn(text: str) -> None:
    print(f"pbsmpich: warning: {text}", file=sys.stderr, flush=True)
