from engine.runtime.hub import Hub, Service


def services(hub: Hub) -> list[Service]:
    return []
