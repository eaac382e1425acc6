"""The options that all environments share."""

import warnings
from dataclasses import dataclass, fields
from typing import Any, Self

from scopa_env.checks import check_choice, unknown
from scopa_env.errors import WrongTypeError
from scopa_env.observations import OBSERVATIONS, Layout, check_version
from scopa_env.rules import Rules, resolve_rules


@dataclass(frozen=True)
class Options:
    rules: Rules
    reward: str
    observation: str
    on_illegal: str
    version: int

    def __post_init__(self) -> None:
        check_choice("reward", self.reward, ("margin", "win"))
        check_choice("observation", self.observation, OBSERVATIONS)
        check_choice("on_illegal", self.on_illegal, ("raise", "forfeit"))
        check_version(self.version)

    @classmethod
    def gather(
        cls, variant: str | Rules, rule_fields: dict[str, Any], others: list[str], **options: Any
    ) -> Self:
        """`others` names the environment's remaining arguments, to suggest after a typo."""
        known = [each.name for each in fields(Rules)]
        for name in rule_fields:
            if name == "rules":
                raise WrongTypeError("unknown option 'rules'; pass a Rules as variant=")
            if name not in known:
                raise WrongTypeError(
                    unknown("option", name, [*known, *options, "variant", *others])
                )
        return cls(resolve_rules(variant, **rule_fields), **options)

    @property
    def pay_wins(self) -> bool:
        return self.reward == "win"

    @property
    def forfeits(self) -> bool:
        return self.on_illegal == "forfeit"

    def layout(self) -> Layout:
        return Layout(self.rules.players, self.observation, self.version)

    def state_layout(self) -> Layout:
        return Layout(self.rules.players, "state", self.version)


def warn_of_forfeit(reason: str) -> None:
    warnings.warn(
        f"a game was forfeited because the action mask is being ignored: {reason}. "
        "This environment will not warn again.",
        stacklevel=4,
    )
