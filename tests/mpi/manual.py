"""The values of the pbsmpich manual's first example."""

REQUEST = "nodes=2:single+1:dual:ppn=2+1:quad:ppn=4"
VPS = ["ty01", "ty02", "tn01", "tn01", "hu01", "hu01", "hu01", "hu01"]
VP_ORDER = [*VPS, "ty01", "ty02", "tn01", "tn01"]
NODE_ORDER = ["ty01", "ty02", "tn01", "hu01", "tn01", "hu01", "hu01", "hu01"]
NODE_ORDER += ["ty01", "ty02", "tn01", "hu01"]


def mapping(hosts):
    return [f"p{rank} -> {host}" for rank, host in enumerate(hosts)]
