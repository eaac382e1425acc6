"""The errors that bad input raises. Each names its cause, and leaves everything as it was."""


class ScopaError(ValueError):
    """A mistake in what the caller asked for."""


class IllegalMove(ScopaError):  # noqa: N818 - the name players use
    """A move or an action that the rules do not allow now."""


class WrongTypeError(ScopaError, TypeError):
    """A value of the wrong type, or an argument that does not exist."""


class ResetNeededError(ScopaError, RuntimeError):
    """An environment was used before `reset()`, or after its game had ended."""


class MissingLibraryError(ScopaError, ImportError):
    """An optional library is needed and not installed."""
