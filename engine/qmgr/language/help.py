"""The answers to `help`."""

from __future__ import annotations

from textwrap import fill

from engine.qmgr import hook_attributes, schema

GENERAL = """\
VERB OBJECT [NAME[,NAME...]] [ATTRIBUTE OPERATOR VALUE[, ...]]

Verbs:      create delete set unset list print active import export help history quit exit
Objects:    server queue node resource hook
Operators:  = += -=

Any prefix of a verb or an object will do. The name @default stands for all queues or nodes.
Quote a value that has a blank or a comma. Try `help VERB` or `help OBJECT`."""
CONTENT = "application/x-python|application/x-config default|base64"
VERBS = {
    "create": "create OBJECT NAMES [ATTRIBUTE=VALUE, ...]\nMakes objects.",
    "delete": "delete OBJECT NAMES\nRemoves objects, unless they are busy.",
    "set": "set OBJECT [NAMES] ATTRIBUTE=VALUE, ...\nSets attributes; += adds and -= takes away.",
    "unset": "unset OBJECT [NAMES] ATTRIBUTE, ...\nGoes back to cluster.db's value or the default.",
    "list": "list OBJECT [NAMES] [ATTRIBUTE, ...]\nShows attributes.",
    "print": "print OBJECT [NAMES] [ATTRIBUTE, ...]\nWrites directives that make them again.",
    "active": "active queue|node [NAMES]\nChooses the objects for directives that name none.",
    "import": f"import hook NAME {CONTENT} FILE|-\nCopies in a hook's script or configuration.",
    "export": f"export hook NAME {CONTENT} [FILE]\nCopies out a hook's script or configuration.",
    "history": "history [COUNT]\nLists the lines typed at the prompt. !N runs line N again.",
    "quit": "quit\nLeaves qmgr.",
    "exit": "exit\nLeaves qmgr.",
}


def help_on(topic: str) -> str:
    if topic == "hook":
        names = ", ".join(("event", *hook_attributes.PLAIN, "fail_action"))
        return f"Attributes: {names}\n{fill('Events: ' + ', '.join(hook_attributes.EVENTS))}"
    for kind, attributes in schema.ATTRIBUTES.items():
        if topic == kind:
            settable = [name for name, type_ in attributes.items() if type_ != "read_only"]
            enforced = schema.ENFORCED[kind].split()
            stored = ", ".join(name for name in settable if name not in enforced) or "nothing"
            return f"{fill('Enforced: ' + ', '.join(enforced))}\n{fill(f'Only stored: {stored}')}"
    return VERBS.get(topic, f"No help available on: {topic}") if topic else GENERAL
