"""Scopa in slow, obvious Python, written from the rules alone to test the engine against.

It imports nothing from the package. A card is 10 * suit + rank - 1, a move is a pair
(card, taken), and `rules` is any object with the fields of `Rules`.
"""

from fractions import Fraction

COINS = 0
KING_OF_COINS = 9
PRIME_VALUES = {7: 21, 6: 18, 1: 16, 5: 15, 4: 14, 3: 13, 2: 12, 8: 10, 9: 10, 10: 10}


def rank(card):
    return card % 10 + 1


def suit(card):
    return card // 10


def deck_of(rules):
    return [card for card in range(40) if suit(card) < rules.suits and rank(card) <= rules.ranks]


def settebello(rules):
    return 10 * COINS + min(rules.ranks, 7) - 1


def sets_summing_to(total, cards):
    """Every subset of `cards`, in their order, whose ranks add up to `total`."""
    if total == 0:
        return [()]
    return [
        (card, *rest)
        for index, card in enumerate(cards)
        if rank(card) <= total
        for rest in sets_summing_to(total - rank(card), cards[index + 1 :])
    ]


def ordinary_captures(card, table, rules):
    table = sorted(table)
    if rules.capture == "fifteen":
        return sorted(sets_summing_to(15 - rank(card), table))
    singles = [(other,) for other in table if rank(other) == rank(card)]
    if singles and rules.single_first:
        return singles
    return sorted(sets_summing_to(rank(card), table))


def captures(card, table, rules):
    if rules.ace_takes_all and rank(card) == 1 and table:
        blocked = rules.ace_blocked_by_ace and any(rank(other) == 1 for other in table)
        if not blocked:
            return [tuple(sorted(table))]
    allowed = ordinary_captures(card, table, rules)
    if rules.fewest_cards:
        return [taken for taken in allowed if len(taken) == min(map(len, allowed))]
    return allowed


def must_redeal(table, rules):
    ranks = [rank(card) for card in table]
    if rules.redeal == "four_of_a_kind":
        return any(ranks.count(one) == 4 for one in ranks)
    if rules.redeal == "three_kings":
        return ranks.count(10) >= 3
    return False


def prime(pile, rules):
    best = [
        max((PRIME_VALUES[rank(card)] for card in pile if suit(card) == one), default=0)
        for one in range(rules.suits)
    ]
    if not pile or (rules.primiera_needs_all_suits and 0 in best):
        return None
    return sum(best)


def napola(pile):
    run = 0
    while run < 10 and run in pile:
        run += 1
    return run if run >= 3 else 0


def sole_best(values):
    """The index of the strictly greatest value; None stands for no value, and for no winner."""
    known = [value for value in values if value is not None]
    if not known or known.count(max(known)) > 1:
        return None
    return values.index(max(known))


def holder(card, piles):
    return next((side for side, pile in enumerate(piles) if card in pile), None)


def score(piles, scope, rules):
    primes = [prime(pile, rules) for pile in piles]
    sevens = [sum(rank(card) == 7 for card in pile) for pile in piles]
    winners = {
        "cards_winner": sole_best([len(pile) for pile in piles]),
        "coins_winner": sole_best([sum(suit(card) == COINS for card in pile) for pile in piles]),
        "settebello_winner": holder(settebello(rules), piles),
        "primiera_winner": sole_best(sevens if rules.most_sevens else primes),
    }
    points = []
    for side, pile in enumerate(piles):
        won = scope[side] + list(winners.values()).count(side)
        if rules.napola:
            won += napola(pile)
        if rules.re_bello and KING_OF_COINS in pile:
            won += 1
        points.append(won)
    return {"points": tuple(points), "primes": tuple(primes), **winners}


def margin(points, side, rules):
    others = [won for other, won in enumerate(points) if other != side]
    lead = points[side] - Fraction(sum(others), len(others))
    return -lead if rules.misere else lead


def sides_ahead(totals, rules):
    best = min(totals) if rules.misere else max(totals)
    return [side for side, total in enumerate(totals) if total == best]


def win_rewards(totals, rules):
    """Per side: those ahead share +1 and the others -1, or 0 to all if all are level."""
    ahead = sides_ahead(totals, rules)
    behind = len(totals) - len(ahead)
    if behind == 0:
        return [0] * len(totals)
    return [
        Fraction(1, len(ahead)) if side in ahead else Fraction(-1, behind)
        for side in range(len(totals))
    ]


class ReferenceGame:
    """One game, dealt from `decks`: an iterable that gives each round's deck."""

    def __init__(self, rules, decks):
        self.rules = rules
        self.decks = iter(decks)
        self.teams = rules.players == 4 and rules.teams is not False
        self.sides = 2 if self.teams else rules.players
        self.totals = [0] * self.sides
        self.scores = []
        self.over = False
        self.winner = None
        self.start_round()

    def side_of(self, seat):
        return seat % 2 if self.teams else seat

    def start_round(self):
        self.stock = list(next(self.decks))
        self.table = self.draw(self.rules.table_size)
        self.leader = self.seat = len(self.scores) % self.rules.players
        self.piles = [[] for _ in range(self.sides)]
        self.scope = [0] * self.sides
        self.last_capturer = None
        self.history = []
        self.opening_sweep = []
        if self.rules.opening_sweeps and self.rules.capture == "fifteen":
            self.sweep_opening()
        self.deal_hands()

    def sweep_opening(self):
        scope = {15: 1, 30: 2}.get(sum(map(rank, self.table)))
        if scope:
            dealer = self.side_of((self.leader - 1) % self.rules.players)
            self.piles[dealer] += self.table
            self.scope[dealer] += scope
            self.last_capturer = dealer
            self.opening_sweep, self.table = self.table, []

    def draw(self, count):
        drawn, self.stock = self.stock[:count], self.stock[count:]
        return drawn

    def deal_hands(self):
        players = self.rules.players
        self.hands = [[] for _ in range(players)]
        for offset in range(players):
            self.hands[(self.leader + offset) % players] = self.draw(self.rules.hand_size)

    def legal_moves(self):
        if self.over:
            return []
        return [
            (card, taken)
            for card in sorted(self.hands[self.seat])
            for taken in captures(card, self.table, self.rules) or [()]
        ]

    def play(self, move):
        assert move in self.legal_moves()
        card, taken = move
        side = self.side_of(self.seat)
        self.history.append((self.seat, move))
        self.hands[self.seat].remove(card)
        last_card = not self.stock and not any(self.hands)
        if taken:
            if len(taken) == len(self.table) and self.sweep_scores(card, taken, last_card):
                self.scope[side] += 1
            self.table = [other for other in self.table if other not in taken]
            self.piles[side] += [card, *taken]
            self.last_capturer = side
        else:
            self.table.append(card)
        self.seat = (self.seat + 1) % self.rules.players
        if last_card:
            self.finish_round()
        elif not any(self.hands):
            self.deal_hands()

    def sweep_scores(self, card, taken, last_card):
        if last_card and not self.rules.last_sweep_scores:
            return False
        only_by_ace = taken not in ordinary_captures(card, self.table, self.rules)
        return self.rules.ace_sweep_scores or not only_by_ace

    def finish_round(self):
        if self.last_capturer is not None:
            self.piles[self.last_capturer] += self.table
            self.table = []
        result = score(self.piles, self.scope, self.rules)
        self.scores.append(result)
        self.totals = [old + new for old, new in zip(self.totals, result["points"], strict=True)]
        ahead = sides_ahead(self.totals, self.rules)
        target = self.rules.target
        if target is None or (max(self.totals) >= target and len(ahead) == 1):
            self.over = True
            self.winner = ahead[0] if len(ahead) == 1 else None
        else:
            self.start_round()

    def view(self, seat):
        """What `seat` may know, under the names of `View`."""
        hidden = [card for other, hand in enumerate(self.hands) if other != seat for card in hand]
        return {
            "seat": seat,
            "side": self.side_of(seat),
            "leader": self.leader,
            "hand": tuple(sorted(self.hands[seat])),
            "table": tuple(sorted(self.table)),
            "unseen": tuple(sorted(hidden + self.stock)),
            "piles": tuple(tuple(sorted(pile)) for pile in self.piles),
            "scope": tuple(self.scope),
            "totals": tuple(self.totals),
            "hand_counts": tuple(len(hand) for hand in self.hands),
            "stock": len(self.stock),
            "last_capturer": self.last_capturer,
            "opening_sweep": tuple(sorted(self.opening_sweep)),
            "history": tuple(self.history),
            "legal_moves": tuple(self.legal_moves()) if seat == self.seat else (),
        }
