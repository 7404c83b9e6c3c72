from engine.runtime.hub import Service


class LoadServer(Service):
    pass
