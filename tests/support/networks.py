"""Networks as users write them."""

import torch
from torch import nn


class LinearMoves(nn.Module):
    sees = "moves"

    def __init__(self, sizes, hidden, gain=1.0):
        super().__init__()
        self.gain = gain
        self.score = nn.Linear(sizes.move, 1)
        self.judge = nn.Linear(sizes.state, sizes.players)

    def policy(self, position, moves, owner):
        return self.gain * self.score(moves)[:, 0]

    def value(self, state):
        return self.judge(state)


class Recurrent(LinearMoves):
    sees = "history"

    def __init__(self, sizes, hidden):
        super().__init__(sizes, hidden)
        self.reader = nn.GRU(sizes.play, sizes.move, batch_first=True)

    def policy(self, position, moves, owner, history):
        return self.score(moves * self.reader(history)[0].mean(dim=1)[owner])[:, 0]


class Attending(LinearMoves):
    sees = "history"

    def __init__(self, sizes, hidden):
        super().__init__(sizes, hidden)
        self.keys = nn.Linear(sizes.play, sizes.move)

    def policy(self, position, moves, owner, history):
        keys = self.keys(history)[owner]
        attention = (keys * moves[:, None]).sum(dim=2, keepdim=True).softmax(dim=1)
        return self.score(moves + (attention * keys).sum(dim=1))[:, 0]


class Branching(LinearMoves):
    """A trace keeps only the branch that it took."""

    def policy(self, position, moves, owner):
        return self.score(moves)[:, 0] + (1 if len(owner) > 40 else 0)


class Noisy(LinearMoves):
    def policy(self, position, moves, owner):
        return self.score(moves)[:, 0] + torch.rand_like(moves[:, 0])


class SharedTrunk(nn.Module):
    sees = "observation"

    def __init__(self, sizes, hidden):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(sizes.observation, hidden[0]), nn.Tanh())
        self.actions, self.values = nn.Linear(hidden[0], 40), nn.Linear(hidden[0], sizes.players)

    def policy(self, observation):
        return self.actions(self.trunk(observation))

    def value(self, observation):
        return self.values(self.trunk(observation))


class Normalized(nn.Module):
    """With running statistics, an integer buffer, dropout, and a mask that holds -inf."""

    sees = "moves"

    def __init__(self, sizes, hidden):
        super().__init__()
        self.position = nn.Sequential(nn.BatchNorm1d(sizes.position), nn.Linear(sizes.position, 8))
        self.move = nn.Linear(sizes.move, 8)
        self.score = nn.Sequential(nn.Dropout(0.2), nn.Linear(8, 1))
        self.judge = nn.Sequential(nn.Dropout(0.2), nn.Linear(sizes.state, sizes.players))
        self.register_buffer("mask", torch.tensor([0] * 7 + [-torch.inf]))

    def policy(self, position, moves, owner):
        hidden = self.position(position)[owner] + self.move(moves) + self.mask
        return self.score(hidden.relu())[:, 0]

    def value(self, state):
        return self.judge(state)


class WrongInput(LinearMoves):
    def policy(self, position, moves, owner):
        return self.score(position)[:, 0]


class WrongShape(LinearMoves):
    def policy(self, position, moves, owner):
        return self.score(moves)


class Explodes(LinearMoves):
    """Its critic turns to NaN in the fourth iteration of four minibatches."""

    steps = 0

    def value(self, state):
        self.steps += torch.is_grad_enabled()
        return self.judge(state) * (torch.nan if self.steps > 16 else 1)
