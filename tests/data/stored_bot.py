"""The bot of the stored tournaments, which know it by this very text."""

import json
import sys

for message in map(json.loads, sys.stdin):
    answer = {"protocol": int(sys.argv[1]), "ready": True}
    if message["type"] == "new_game":
        gives_up = message["seed"] % 5 == 0
    elif message["type"] == "move":
        answer = {"error": "enough"} if gives_up else {"move": message["view"]["legal_moves"][0]}
    print(json.dumps(answer), flush=True)
