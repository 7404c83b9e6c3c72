"""Bodies of sensors."""


def echoes(*lines):
    return "\n".join(f'echo "{line}"' for line in lines)


def number(name, value, *more):
    return echoes(f"- resource: {name}", "  type: number", f"  value: {value}", *more)


def steady(*parts):
    """One document, then a long sleep."""
    return "\n".join([*parts, "echo ---", "sleep 9999"])


def loop(*parts):
    return "\n".join(["while true; do", *parts, "echo ---", "sleep 10", "done"])


# The values of the manual's two examples. The second is printed there with a quote left open.
CLOCK = loop(
    echoes("- resource: clksnd", "  description: seconds", "  type: number"),
    echoes("  direction: increase"),
    'echo "  value:" `date +%S`',
    echoes("  locale: master node01"),
)
REPAIRED = loop(
    echoes("- resource: gpu1", "  description: GPU utilization", "  type: number"),
    echoes("  direction: increase", "  value: 0.8", "  release: yes"),
    echoes("- resource: network", "  description: my network", "  type: text", "  value: IB"),
)
AS_PRINTED = REPAIRED.replace('0.8"', "0.8")
