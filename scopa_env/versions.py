"""The versions of the environments. Each is a row of settings, and none changes once released."""

from typing import NamedTuple

from scopa_env.checks import check_choice, check_int, unknown
from scopa_env.errors import ScopaError

OBSERVATIONS = ("moves", "compact", "history")


class Version(NamedTuple):
    """Flat environments give a learner one `Box`: Gymnasium's, SB3's and the parallel one."""

    observation: str  # the default
    flat_floats: bool  # flat environments give float32, even for cards
    flat_on_illegal: str  # their default
    forfeit_margin: int | None  # what a forfeit costs; None is the worst loss under the rules
    consecutive_seeds: bool  # row i of a Gymnasium vector plays the games of `seed + i`
    render_seat: str | None  # the default where the caller plays one seat
    follows_runs: bool  # without a variant, the rules are those of the runs in the other seats
    renders_notation: bool  # the text of render() has the last move as `7dx3c+4s`, not in words


VERSIONS = {
    0: Version("compact", False, "forfeit", 40, True, None, False, True),
    1: Version("moves", True, "wrap", None, False, "own", True, False),
}
LATEST = max(VERSIONS)


def check_version(version: int) -> int:
    if check_int("version", version) not in VERSIONS:
        raise ScopaError(unknown("environment version", version, VERSIONS))
    return int(version)


def check_observation(observation: str | None, version: int) -> str:
    """None is the version's default."""
    default = VERSIONS[check_version(version)].observation
    return check_choice(
        "observation", default if observation is None else observation, OBSERVATIONS
    )
