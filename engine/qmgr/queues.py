"""A queue is a partition: each in the words of the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from engine.model.manage import Kind
from engine.model.partitions import Partition, Setting
from engine.qmgr import schema, values
from engine.qmgr.overlay import Entry, Overlay

# A partition's field, and the queue's switch and list for it.
ACCESS = {"users": ("acl_user_enable", "acl_users"), "groups": ("acl_group_enable", "acl_groups")}
EVERYONE_ELSE = "+"


def configured_attributes(overlay: Overlay, name: str) -> dict[str, str]:
    """What cluster.db says of a queue; nothing, of a created one."""
    partition = overlay.partitions.get(name)
    if partition is None:
        return {}
    enabled = str(not partition.building_block)
    attributes = {"queue_type": "Execution", "enabled": enabled, "started": "True"}
    for field, (switch, acl) in ACCESS.items():
        if names := getattr(partition, field):
            entries = [f"-{n[1:]}" if n.startswith("!") else n for n in names]
            rest = [EVERYONE_ELSE] if all(n.startswith("!") for n in names) else []
            attributes |= {switch: "True", acl: ",".join(entries + rest)}
    return attributes


def partitions(overlay: Overlay) -> Iterator[Partition]:
    """A created queue begins as cluster.db's default partition, without its access rules."""
    model = overlay.default_partition
    default = overlay.get("server").attributes.get("default_queue", model.name)
    blank = replace(model, users=(), groups=(), children=(), settings=(), warnings=(), closed="")
    created = [
        replace(blank, name=name, origin=overlay.get("queue", name).creator)
        for name in overlay.created("queue")
    ]
    hosts = _Hosts(overlay)
    general = (
        *_unenforced("server", overlay.get("server")),
        *_deleted(overlay, "queue", overlay.partitions),
    )
    for base in (*overlay.partitions.values(), *created):
        if overlay.exists("queue", base.name):
            members = hosts.of(base, takes_new=base.name in (default, model.name))
            row = _with_attributes(
                replace(base, default=base.name == default, members=members), overlay
            )
            warnings = (
                *base.warnings,
                *_access_warnings(row, overlay),
                *_unenforced("queue", overlay.get("queue", base.name)),
                *_deleted(overlay, "node", base.members),
                *(general if row.default or not overlay.exists("queue", default) else ()),
            )
            yield replace(row, warnings=warnings)


class _Hosts:
    """A node with a `queue` serves that queue alone."""

    def __init__(self, overlay: Overlay) -> None:
        self._tied: defaultdict[str, list[str]] = defaultdict(list)
        self._taken = set()
        for name, entry in overlay.entries("node").items():
            if not overlay.exists("node", name):
                self._taken.add(name)
            elif queue := entry.attributes.get("queue"):
                self._taken.add(name)
                self._tied[queue].append(name)
        self._created = overlay.created("node")

    def of(self, partition: Partition, takes_new: bool) -> tuple[str, ...]:
        own = self._tied[partition.name]
        if partition.origin and own:
            return tuple(own)
        shared = (*partition.members, *(self._created if takes_new or partition.origin else ()))
        return (*(host for host in shared if host not in self._taken), *own)


def settings(kind: Kind, entry: Entry) -> tuple[Setting, ...]:
    return tuple(
        Setting(
            name,
            value if schema.is_enforced(kind, name, value) else f"{value} (not enforced)",
            f"qmgr ({entry.origins[name]})",
        )
        for name, value in entry.attributes.items()
    )


def _with_attributes(partition: Partition, overlay: Overlay) -> Partition:
    entry, server = overlay.get("queue", partition.name), overlay.get("server").attributes
    attributes = configured_attributes(overlay, partition.name) | entry.attributes
    is_open = attributes.get("enabled") == "True"
    building_block = partition.building_block and not is_open
    # cluster.db closes a partition that is only a building block, or that has no host.
    closed = partition.closed if building_block or not partition.members else ""
    closed = closed or ("" if is_open else "it is not enabled")
    if attributes.get("queue_type") == "Route":
        closed = "it is a routing queue, and jobs are not routed here"
    for field, (switch, acl) in ACCESS.items():
        if switch in entry.attributes or acl in entry.attributes:
            enabled = attributes.get(switch) == "True"
            names = _admitted(attributes.get(acl, "")) if enabled else ()
            partition = replace(partition, **{field: names or ()})
            if names is None:
                closed = closed or f"its {acl} admits nobody"

    def limit(attribute: str) -> float | None:
        text = attributes.get(attribute) or server.get(attribute)
        return values.number("time", text) if text else None

    return replace(
        partition,
        closed=closed,
        building_block=building_block,
        stopped=attributes.get("started") != "True" or server.get("scheduling") == "False",
        default_limit=limit("resources_default.walltime"),
        max_limit=limit("resources_max.walltime"),
        settings=(*partition.settings, *settings("queue", entry)),
    )


def _admitted(acl: str) -> tuple[str, ...] | None:
    """PBS's list as a partition's, or None if it admits nobody, which a partition's cannot say."""
    entries = [entry.partition("@")[0] for entry in values.items(acl)]
    denied = tuple(f"!{entry[1:]}" for entry in entries if entry[:1] == "-" and entry[1:])
    if EVERYONE_ELSE in entries:
        return denied
    named = tuple(entry.removeprefix("+") for entry in entries if entry and entry[0] != "-")
    return (*named, *denied) if named else None


def _access_warnings(partition: Partition, overlay: Overlay) -> Iterator[str]:
    changed = overlay.get("queue", partition.name).attributes
    configured = configured_attributes(overlay, partition.name)
    for field, (switch, acl) in ACCESS.items():
        if acl in configured and (acl in changed or changed.get(switch) == "False"):
            yield f"qmgr's {acl} or {switch} overrides the {field} that cluster.db gives"
        if acl in changed and (configured | changed).get(switch) != "True":
            yield f"{acl} is not enforced until {switch} is true"
        if "@" in changed.get(acl, ""):
            yield f"the hosts in {acl} are not enforced: a name counts from any host"
    named = [any(not n.startswith("!") for n in getattr(partition, field)) for field in ACCESS]
    if all(named) and changed.keys() & {"acl_users", "acl_groups"}:
        yield "one of acl_users and acl_groups is enough to get in; PBS would ask for both"
    model = overlay.default_partition
    if partition.origin and (model.users or model.groups) and not any(named):
        yield f"the access rules of {model.name} do not apply to this queue"


def _unenforced(kind: Kind, entry: Entry) -> Iterator[str]:
    if names := [n for n, v in entry.attributes.items() if not schema.is_enforced(kind, n, v)]:
        yield f"{kind} attributes that are stored but not enforced: {', '.join(names)}"


def _deleted(overlay: Overlay, kind: Kind, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if deleter := overlay.get(kind, name).deleter:
            yield (
                f"{name} is in cluster.db but was deleted by {deleter}; "
                f"qmgr's `create {kind} {name}` brings it back"
            )
