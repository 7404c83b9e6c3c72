from engine.runtime.agent import Duty


class SensorRunner(Duty):
    pass
