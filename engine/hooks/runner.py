from engine.runtime.hub import Service


class HookRunner(Service):
    pass
