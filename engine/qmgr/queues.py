"""A queue is a partition: each in the words of the other."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from engine.model.config import Config
from engine.model.manage import Kind
from engine.model.partitions import Partition, Setting
from engine.qmgr import schema, values
from engine.qmgr.overlay import Entry, Overlay

# A partition's field, and the queue's switch and list for it.
ACCESS = {"users": ("acl_user_enable", "acl_users"), "groups": ("acl_group_enable", "acl_groups")}
EVERYONE_ELSE = "+"


def configured_attributes(config: Config, name: str) -> dict[str, str]:
    """What cluster.db says of a queue; nothing, of a created one."""
    partition = next((p for p in config.partitions if p.name == name), None)
    if partition is None:
        return {}
    attributes = {"queue_type": "Execution", "enabled": "True", "started": "True"}
    for field, (switch, acl) in ACCESS.items():
        if names := getattr(partition, field):
            entries = [f"-{n[1:]}" if n.startswith("!") else n for n in names]
            rest = [EVERYONE_ELSE] if all(n.startswith("!") for n in names) else []
            attributes |= {switch: "True", acl: ",".join(entries + rest)}
    return attributes


def configured_default(config: Config) -> Partition:
    return next((p for p in config.partitions if p.default), Partition(""))


def default_queue(config: Config, overlay: Overlay) -> str:
    return overlay.get("server").attributes.get("default_queue") or configured_default(config).name


def partitions(config: Config, overlay: Overlay) -> Iterator[Partition]:
    """A created queue begins as cluster.db's default partition, without its access rules."""
    model, default = configured_default(config), default_queue(config, overlay)
    blank = replace(model, users=(), groups=(), children=(), settings=(), warnings=())
    created = [
        replace(blank, name=name, origin=overlay.get("queue", name).creator)
        for name in overlay.created("queue")
    ]
    nodes = overlay.entries("node")
    tied = {name: queue for name, e in nodes.items() if (queue := e.attributes.get("queue"))}
    loose = [name for name in overlay.created("node") if name not in tied]
    for partition in (*config.partitions, *created):
        if overlay.get("queue", partition.name).deleter:
            continue
        own = [h for h, q in tied.items() if q == partition.name and overlay.exists("node", h)]
        members = [] if own and partition.origin else list(partition.members)
        if (partition.origin and not own) or (
            not partition.origin and partition.name in (default, model.name)
        ):
            members += loose
        members = [h for h in members if h not in tied and not overlay.get("node", h).deleter]
        row = replace(partition, default=partition.name == default, members=(*members, *own))
        row = _with_attributes(row, config, overlay)
        warnings = (*_access_warnings(row, config, overlay), *_warnings(row, config, overlay))
        yield replace(row, warnings=(*row.warnings, *warnings))


def settings(kind: Kind, entry: Entry) -> tuple[Setting, ...]:
    return tuple(
        Setting(
            name,
            value if schema.is_enforced(kind, name, value) else f"{value} (not enforced)",
            f"qmgr ({entry.origins[name]})",
        )
        for name, value in entry.attributes.items()
    )


def _with_attributes(partition: Partition, config: Config, overlay: Overlay) -> Partition:
    entry, server = overlay.get("queue", partition.name), overlay.get("server").attributes
    attributes = configured_attributes(config, partition.name) | entry.attributes
    closed = "" if attributes.get("enabled") == "True" else "it is not enabled"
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


def _access_warnings(partition: Partition, config: Config, overlay: Overlay) -> Iterator[str]:
    changed = overlay.get("queue", partition.name).attributes
    configured = configured_attributes(config, partition.name)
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
    model = configured_default(config)
    if partition.origin and (model.users or model.groups) and not any(named):
        yield f"the access rules of {model.name} do not apply to this queue"


def _warnings(partition: Partition, config: Config, overlay: Overlay) -> Iterator[str]:
    """The default partition also carries those about the cluster as a whole."""
    yield from _unenforced("queue", overlay.get("queue", partition.name))
    for original in config.partitions:
        if original.name == partition.name:
            yield from _deleted(overlay, "node", original.members)
    if partition.default:
        yield from _unenforced("server", overlay.get("server"))
        yield from _deleted(overlay, "queue", tuple(p.name for p in config.partitions))


def _unenforced(kind: Kind, entry: Entry) -> Iterator[str]:
    if names := [n for n, v in entry.attributes.items() if not schema.is_enforced(kind, n, v)]:
        yield f"{kind} attributes that are stored but not enforced: {', '.join(names)}"


def _deleted(overlay: Overlay, kind: Kind, names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        if deleter := overlay.get(kind, name).deleter:
            yield (
                f"{name} is in cluster.db but was deleted by {deleter}; "
                f"qmgr's `create {kind} {name}` brings it back"
            )
