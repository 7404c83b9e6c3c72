from engine.runtime.hub import Service


class HookRegistry(Service):
    pass
