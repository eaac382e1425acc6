"""The options that all environments share."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from scopa_env.checks import check_choice, unknown
from scopa_env.errors import WrongTypeError
from scopa_env.observations import Layout, check_slots, layout_for
from scopa_env.rules import Rules, resolve_rules
from scopa_env.scoring import widest_margin
from scopa_env.versions import VERSIONS, Version, check_observation, check_version


@dataclass(frozen=True)
class Options:
    rules: Rules
    reward: str
    observation: str
    on_illegal: str
    version: int
    slots: int | None = None
    flat: bool = False  # see `Version`

    def __post_init__(self) -> None:
        check_choice("reward", self.reward, ("margin", "win"))
        check_choice("on_illegal", self.on_illegal, ("raise", "forfeit", "wrap"))
        check_slots(self.observation, self.slots)

    @classmethod
    def gather(
        cls,
        variant: str | Rules,
        rule_fields: dict[str, Any],
        others: list[str],
        flat: bool = False,
        **options: Any,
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
        version = options["version"] = check_version(options["version"])
        options["observation"] = check_observation(options["observation"], version)
        if flat and options["on_illegal"] is None:
            options["on_illegal"] = VERSIONS[version].flat_on_illegal
        return cls(resolve_rules(variant, **rule_fields), flat=flat, **options)

    @property
    def settings(self) -> Version:
        return VERSIONS[self.version]

    @property
    def arguments(self) -> dict[str, Any]:
        """Plain values that give any environment these options."""
        names = "reward", "observation", "on_illegal", "version", "slots"
        return {name: getattr(self, name) for name in names} | asdict(self.rules)

    @property
    def pay_wins(self) -> bool:
        return self.reward == "win"

    @property
    def forfeits(self) -> bool:
        return self.on_illegal == "forfeit"

    @property
    def wraps(self) -> bool:
        return self.on_illegal == "wrap"

    @cached_property
    def forfeit_stake(self) -> int:
        """What a forfeit costs the offender's side."""
        return 1 if self.pay_wins else self.settings.forfeit_margin or widest_margin(self.rules)

    @cached_property
    def dtype(self) -> Any:
        """Of the observations. Normalizing wrappers keep it, so int8 would cut their results."""
        return (
            np.dtype(np.float32) if self.flat and self.settings.flat_floats else self.layout().dtype
        )

    def observation_space(self) -> spaces.Box:
        space = self.layout().space()
        return spaces.Box(
            space.low.astype(self.dtype), space.high.astype(self.dtype), dtype=self.dtype
        )

    def action_space(self) -> spaces.Discrete[Any]:
        """Learners save this space with their models, so it notes what its actions mean."""
        space: Any = spaces.Discrete(self.layout().actions)
        space.scopa_env = {"version": self.version, "on_illegal": self.on_illegal}
        return space  # type: ignore[no-any-return]

    def layout(self) -> Layout:
        slots = check_slots(self.observation, self.slots)
        return layout_for(self.rules, self.observation, int(self.version), slots)

    def state_layout(self) -> Layout:
        return Layout(self.rules.players, "state", self.version)
