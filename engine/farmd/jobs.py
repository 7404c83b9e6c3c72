from engine.runtime.agent import Duty


class JobDuty(Duty):
    pass
