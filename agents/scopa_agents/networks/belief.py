"""The learned belief: who holds each unseen card, read from the whole round's play.

Each earlier play and each unseen card give a vector of evidence. A card's vectors are summed by the
seat that played, and two more layers turn the three sums into the odds of each seat holding it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scopa_agents.networks.kernels import BLOCK, apply_hidden, apply_layer
from scopa_env.engine import simd
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.determinize import movers_views
from scopa_env.engine.intrinsics import count_cards, local_array, lowest_card
from scopa_env.engine.jit import kernel
from scopa_env.engine.state import Array, State, States, unseen_by
from scopa_env.features.belief import (
    CLUE_COUNT,
    ODDS_COUNT,
    SCALING_ROUNDS,
    believe,
    first_play_of_hand,
    scale_to_hands,
)
from scopa_env.features.belief_inputs import (
    CARD_SIZE,
    MAX_CARDS,
    MAX_OPTIONS,
    OPTION_SIZE,
    OTHERS,
    PLAY_SIZE,
    describe_evidence,
)
from scopa_env.features.encode import NOTES_SIZE, describe_move, describe_position
from scopa_env.features.v1 import write_belief

EVIDENCE_SIZE = 32
_SUMMARY_SIZE = OTHERS * EVIDENCE_SIZE + CARD_SIZE
_HEAD_WIDTH = 2 * BLOCK
# Each layer's inputs and outputs.
SHAPES = {
    "play": (PLAY_SIZE, BLOCK),
    "option": (OPTION_SIZE, BLOCK),
    "evidence": (BLOCK, EVIDENCE_SIZE),
    "summary": (_SUMMARY_SIZE, _HEAD_WIDTH),
    "odds": (_HEAD_WIDTH, OTHERS),
}
_PLAY, _OPTION, _EVIDENCE, _SUMMARY, _ODDS = range(len(SHAPES))
# So that no seat's odds vanish in float32, whatever the position.
MAX_LOGIT = 12.0
_PLAYS_ROOM, _OPTIONS_ROOM = MAX_CARDS * PLAY_SIZE, MAX_OPTIONS * OPTION_SIZE
_CARDS_ROOM, _SUMMARIES_ROOM = MAX_CARDS * CARD_SIZE, MAX_CARDS * _SUMMARY_SIZE


@dataclass(frozen=True)
class BeliefNetwork:
    weights: Array
    layers: Array

    def __call__(self, views: States) -> Array:
        """[N, row * card] chances, for the movers' views of four-player games with no stock."""
        probs = np.zeros((len(views), ODDS_COUNT), np.float32)
        _believe_all(views, self.weights, self.layers, probs)
        return probs

    def describe(self, states: States, seen: Any) -> None:
        """Write the `MoveFeatures` of these games anew, with this belief in place of the clues."""
        views = movers_views(states)
        _describe_all(views, self(views), seen.starts, seen._codes, seen.position, seen.moves)


@kernel
def _describe_all(
    views: States, probs: Array, starts: Array, codes: Array, positions: Array, moves: Array
) -> None:
    notes = local_array(NOTES_SIZE, np.float32)
    for row in range(len(views)):
        view: State = views[row]
        describe_position(view, notes, positions[row])
        write_belief(view, probs[row], notes, positions[row])
        for move in range(starts[row], starts[row + 1]):
            describe_move(view, notes, codes[move], moves[move])


@kernel
def _summarize(view: State, weights: Array, layers: Array, summaries: Array) -> None:
    """Fill `summaries` with each unseen card's evidence by seat, and then its own features."""
    plays, options = local_array(_PLAYS_ROOM, np.float32), local_array(_OPTIONS_ROOM, np.float32)
    cards = local_array(_CARDS_ROOM, np.float32)
    shared, values = local_array(BLOCK, np.float32), local_array(BLOCK, np.float32)
    play_count = describe_evidence(view, plays, options, cards)
    card_count = count_cards(unseen_by(view, view.viewer))
    for card in range(card_count):
        summary = summaries[card * _SUMMARY_SIZE :]
        for unit in range(OTHERS * EVIDENCE_SIZE):
            summary[unit] = 0
        for index in range(CARD_SIZE):
            summary[OTHERS * EVIDENCE_SIZE + index] = cards[card * CARD_SIZE + index]
    for play in range(play_count):
        apply_layer(weights, layers, _PLAY, plays[play * PLAY_SIZE :], -np.inf, shared)
        for card in range(card_count):
            option = options[(play * card_count + card) * OPTION_SIZE :]
            apply_layer(weights, layers, _OPTION, option, -np.inf, values)
            for unit in range(BLOCK):
                values[unit] += shared[unit]
            apply_hidden(weights, layers, _EVIDENCE, _EVIDENCE, values)
            total = summaries[card * _SUMMARY_SIZE + (OTHERS - 1 - play % OTHERS) * EVIDENCE_SIZE :]
            for unit in range(EVIDENCE_SIZE):
                total[unit] += max(values[unit], np.float32(0))


@kernel
def _believe_all(views: States, weights: Array, layers: Array, probs: Array) -> None:
    summaries, clues = local_array(_SUMMARIES_ROOM, np.float32), local_array(CLUE_COUNT, np.int64)
    values = local_array(_HEAD_WIDTH, np.float32)
    for index in range(len(views)):
        view: State = views[index]
        if first_play_of_hand(view):  # it was trained on whole rounds, and some plays are unknown
            believe(view, view.plays, clues, probs[index])
            continue
        _summarize(view, weights, layers, summaries)
        cards, summary = unseen_by(view, view.viewer), summaries
        while cards:
            apply_layer(weights, layers, _SUMMARY, summary, -np.inf, values)
            apply_hidden(weights, layers, _ODDS, _ODDS, values)
            total = 0.0
            for row in range(OTHERS):
                values[row] = np.exp(max(-MAX_LOGIT, min(values[row], MAX_LOGIT)))
                total += values[row]
            for row in range(OTHERS):
                probs[index, (row + 1) * DECK_SIZE + lowest_card(cards)] = values[row] / total
            cards, summary = cards & cards - 1, summary[_SUMMARY_SIZE:]
        scale_to_hands(view, view.players, probs[index], simd.full(1, DECK_SIZE), SCALING_ROUNDS)
