"""What a network's `sees` means, for playing, training and export alike.

N decisions have M options in all. The values are numpy arrays or torch tensors.
"""

from typing import Any, NamedTuple

from scopa_env import Rules
from scopa_env.devices import Values, library_of
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.network_inputs import Sizes, describe, describe_histories


class Inputs(NamedTuple):
    """What a policy is shown."""

    context: Values  # [N, size]: the position's features, or the observation
    history: Values  # [N, T, size] int8 for a network that sees it, else [N, 0]
    options: Values  # [M, size] features of moves, or [M] actions


class MoveInputs:
    """The options are the legal moves, by their features. The critic sees every hand."""

    scores_moves = True

    def __init__(self, has_history: bool) -> None:
        self.has_history = has_history

    def describe(
        self, sizes: Sizes, rules: Rules, states: Values, starts: Values, codes: Values
    ) -> Inputs:
        position, moves = describe(sizes, states, starts, codes)
        if self.has_history:
            return Inputs(position, describe_histories(rules, states), moves)
        library = library_of(position)
        nothing = library.empty((len(position), 0), dtype=library.int8, device=position.device)
        return Inputs(position, nothing, moves)

    def arguments(self, inputs: Inputs, owner: Values) -> dict[str, Values]:
        """What `policy` takes, in order, under the names that an ONNX file gives them."""
        named = {"position": inputs.context, "moves": inputs.options, "owner": owner}
        return named | ({"history": _floats(inputs.history)} if self.has_history else {})

    def logits_shape(self, inputs: Inputs) -> tuple[int, ...]:
        return (len(inputs.options),)

    def option_logits(self, logits: Values, inputs: Inputs, owner: Values) -> Values:
        """[M], from what `policy` has returned."""
        return logits

    def critic_size(self, sizes: Sizes) -> int:
        return sizes.state


class ObservationInputs:
    """The options are the legal actions of `compact`, which is all that policy and critic see."""

    scores_moves = False

    def arguments(self, inputs: Inputs, owner: Values) -> dict[str, Values]:
        return {"observation": _floats(inputs.context)}

    def logits_shape(self, inputs: Inputs) -> tuple[int, ...]:
        return len(inputs.context), DECK_SIZE

    def option_logits(self, logits: Values, inputs: Inputs, owner: Values) -> Values:
        return logits[owner, inputs.options]

    def critic_size(self, sizes: Sizes) -> int:
        return sizes.observation


# By the value of a network's `sees`.
INPUTS: dict[str, Any] = {
    "moves": MoveInputs(has_history=False),
    "history": MoveInputs(has_history=True),
    "observation": ObservationInputs(),
}


def _floats(values: Values) -> Values:
    library = library_of(values)
    return library.asarray(values, dtype=library.float32, device=values.device)
