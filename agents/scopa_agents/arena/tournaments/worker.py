"""A worker process: pickled jobs in, pickled results out. It lasts as long as its input does."""

import os
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from scopa_agents.arena.tournaments.jobs import Job
from scopa_agents.arena.tournaments.room import Room
from scopa_agents.outside.lifetime import family, take_streams


def _run(room: Room, job: Job, results: BinaryIO) -> None:
    try:
        reply = pickle.dumps(room.run(job))
    except BaseException as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        try:
            reply = pickle.dumps(error if isinstance(error, Exception) else RuntimeError(error))
        except Exception:
            reply = pickle.dumps(RuntimeError(traceback.format_exc()))
    results.write(reply)
    results.flush()


def main() -> None:
    jobs, results = take_streams()
    # Jobs run aside, so that the end of the input is seen in the middle of one too.
    room, aside = Room(), ThreadPoolExecutor(1)
    try:
        while True:
            aside.submit(_run, room, pickle.load(jobs), results)
    finally:
        with family.lock:
            family.end_all()
            os._exit(0)


if __name__ == "__main__":
    main()
