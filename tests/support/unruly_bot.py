"""A program that speaks the bot protocol and, in the games whose seed says so, misbehaves.

Arguments: how it misbehaves, in one game of how many, and a file for its process ids.
"""

import json
import os
import sys
import time

habit = sys.argv[1]
every = int(sys.argv[2]) if sys.argv[2:] else 1


def note(pid):
    if sys.argv[3:]:
        with open(sys.argv[3], "a") as file:  # noqa: PTH123 - pathlib would double the start-up
            file.write(f"{pid}\n")


def misbehave(view):
    move = json.dumps({"move": view["legal_moves"][0]})
    print("about to \x1b[31m<b>misbehave</b>", file=sys.stderr, flush=True)
    match habit:
        case "raise":
            raise RuntimeError("boom")
        case "exit":
            sys.exit(3)
        case "kill":
            os.kill(os.getpid(), 9)
        case "hang":
            time.sleep(600)
        case "fork_and_hang":
            if not os.fork():
                note(os.getpid())
            time.sleep(600)
        case "fork_and_exit":
            if os.fork():
                sys.exit(3)
            note(os.getpid())
            time.sleep(600)
        case "flood" | "flood_errors":
            while True:
                print("x" * 10_000, end="", file=sys.stdout if habit == "flood" else sys.stderr)
        case "chatter":
            print(("x" * 999 + "\n") * 1500, file=sys.stderr, flush=True)
        case "slow":
            time.sleep(0.05)
    return {
        "nonsense": "=cmd|' /C calc'!A0 <script>document.title='hacked'</script>\x1b[2J",
        "wrong_key": '{"card": "7d"}',
        "wrong_type": '{"move": 7}',
        "no_card": '{"move": "11z"}',
        "nested": "[" * 100_000,
        "error": '{"error": "gave up \\ud800"}',
        "illegal": json.dumps({"move": view["unseen"][0] if view["unseen"] else "1dx1c+1s+1b"}),
        "last_word": move + "\nbye" * (view["stock"] == 0 and len(view["hand"]) == 1),
    }.get(habit, move)


note(os.getpid())
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        if habit == "mute":
            time.sleep(600)
        answer = json.dumps({"protocol": 2 if habit == "future" else 1})
    elif message["type"] == "new_game":
        is_bad_game = habit != "behave" and message["seed"] % every == 0
        answer = '{"ready": true}'
    elif is_bad_game and message["view"]["stock"] <= 24:
        answer = misbehave(message["view"])
    else:
        answer = json.dumps({"move": message["view"]["legal_moves"][0]})
    print(answer, flush=True)
