from engine.runtime.agent import Duty


class LoadReporter(Duty):
    pass
