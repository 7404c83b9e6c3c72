from engine.runtime.hub import Service


class Inventory(Service):
    pass
