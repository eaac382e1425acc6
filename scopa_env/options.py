"""The options that all environments share."""

from dataclasses import dataclass, fields
from typing import Any, Self

from scopa_env.checks import check_choice, unknown
from scopa_env.errors import WrongTypeError
from scopa_env.layouts import OBSERVATIONS, Layout, check_slots, check_version, layout_for
from scopa_env.rules import Rules, resolve_rules


@dataclass(frozen=True)
class Options:
    rules: Rules
    reward: str
    observation: str
    on_illegal: str
    version: int
    slots: int | None = None

    def __post_init__(self) -> None:
        check_choice("reward", self.reward, ("margin", "win"))
        check_choice("observation", self.observation, OBSERVATIONS)
        check_choice("on_illegal", self.on_illegal, ("raise", "forfeit"))
        check_version(self.version)
        check_slots(self.observation, self.slots)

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
        slots = check_slots(self.observation, self.slots)
        return layout_for(self.rules, self.observation, int(self.version), slots)

    def state_layout(self) -> Layout:
        return Layout(self.rules.players, "state", self.version)
