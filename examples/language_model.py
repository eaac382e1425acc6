"""A small instruction model plays Scopa, through `TextAgent`.

pip install transformers torch
python examples/language_model.py --variant scopa --deals 2
"""

import argparse

from transformers import pipeline

from scopa_agents import TextAgent, arena

parser = argparse.ArgumentParser(description="Match a language model against an agent.")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--opponent", default="random")
parser.add_argument("--variant", default="scopa_tiny")
parser.add_argument("--deals", type=int, default=2)
parser.add_argument("--tokens", type=int, default=32, help="the longest reply")
options = parser.parse_args()

chat = pipeline("text-generation", model=options.model, dtype="float32")


def reply(prompt: str) -> str:
    messages = [{"role": "user", "content": prompt}]
    (answer,) = chat(messages, max_new_tokens=options.tokens, do_sample=False)
    text: str = answer["generated_text"][-1]["content"]
    print(repr(text))
    return text


agent = TextAgent(reply, name=options.model)
result = arena.match(agent, options.opponent, options.variant, options.deals, seed=1)
low, high = result.interval
print(f"against {options.opponent}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")
print(*result.notes, sep="\n")
