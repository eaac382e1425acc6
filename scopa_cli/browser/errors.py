"""Refusals that the page tells apart from a bad request, by their HTTP status."""

from scopa_env import ScopaError


class RefusalError(ScopaError):
    status: int


class NoSuchGameError(RefusalError):
    status = 404


class NotNowError(RefusalError):
    """The game does not stand where the request takes it to."""

    status = 409


class TooManyGamesError(RefusalError):
    status = 429
