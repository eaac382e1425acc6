"""Compiling the kernels while the person is still in the lobby, and knowing when that goes on."""

from threading import Event, Thread
from typing import Any

from numba.core import event

from scopa_agents.review import Reviewer
from scopa_agents.specs import BUILT_IN
from scopa_agents.viewer.frames import FrameBuilder
from scopa_cli.session import Session
from scopa_env import Rules, records


class _Counter(event.Listener):  # type: ignore[misc]
    under_way = 0  # numba's own lock is held around each event

    def on_start(self, _event: Any) -> None:
        self.under_way += 1

    def on_end(self, _event: Any) -> None:
        self.under_way -= 1


_counter = _Counter()
event.register("numba:compile", _counter)


def is_compiling() -> bool:
    return _counter.under_way > 0


def start_compiling() -> Event:
    """The event is set once requests have all their kernels. The agents' follow.

    numba compiles one kernel at a time, so a request that lacked one would wait for an agent's.
    """
    is_ready = Event()

    def work() -> None:
        try:
            _compile_the_table()
        finally:
            is_ready.set()
        compile_agents()

    Thread(target=work, daemon=True).start()
    return is_ready


def _compile_the_table() -> None:
    session = Session.deal(Rules(target=11), [None, "random"], "", seed=0)
    builder = FrameBuilder(session.game, session.names)
    while not session.game.over:
        builder.play(session.game.view().legal_moves[0])
    list(records.loads(records.dumps(session.record())).decisions())


def compile_agents() -> None:
    """Their moves, hints and beliefs. `champion` comes first, since the lobby opens on it."""
    for spec in reversed(BUILT_IN):
        with Session.deal(Rules(), [spec, spec], "", seed=0) as session:
            session.game.play(session.agents_move(session.game.view()))
            with Reviewer(spec) as adviser:
                adviser.advise(session.game.view())
                adviser.belief(session.game.view())
