from engine.runtime.hub import Service


class JobManager(Service):
    pass
