"""PBS's exceptions, which hooks catch by name."""


class EventIncompatibleError(AttributeError):
    pass


class UnsetAttributeNameError(Exception):
    pass


class BadAttributeValueError(Exception):
    pass


class BadAttributeValueTypeError(Exception):
    pass


class UnsetResourceNameError(Exception):
    pass


class BadResourceValueError(Exception):
    pass


class BadResourceValueTypeError(Exception):
    pass
