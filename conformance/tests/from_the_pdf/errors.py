"""The two reasons for which a question has no result."""


class Invalid(Exception):
    """The standard gives this request no result (OP-VALID)."""


class Unsupported(Exception):
    """The question names something that version 1.1 does not define."""


def require(condition, reason):
    if not condition:
        raise Invalid(reason)
