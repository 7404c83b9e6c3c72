from engine.runtime.hub import Service


class SensorServer(Service):
    pass
