from engine.runtime.agent import Duty


class HookDuty(Duty):
    pass
