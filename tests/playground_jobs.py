"""Tables and models for the Playground's jobs, in the kernel and in a browser."""

import json
import re

import pandas as pd
from scripted import Scripted

TOWNS = ["Leeds", "Oslo", "Turin"]
BOOKINGS = pd.DataFrame(
    {"text": f"A table for {n + 2} in {TOWNS[n % 3]}", "town": TOWNS[n % 3], "guests": str(n + 2)}
    for n in range(24)
)
RECORDS = pd.DataFrame(
    {"input": row.text, "target": json.dumps({"town": row.town, "guests": int(row.guests)})}
    for row in BOOKINGS.itertuples()
)
MIXES = ["late", "late; rude", "rude, cold", "cold", "", "cold; late"]
FEEDBACK = pd.DataFrame(
    {"input": f"Stay {n} was {MIXES[n % 6] or 'lovely'}", "target": MIXES[n % 6]} for n in range(36)
)
QUESTIONS = pd.DataFrame(
    {"question": f"Where is order {n}?", "tone": ["warm", "dry"][n % 2]} for n in range(12)
)
MESSAGES = [
    {"role": "system", "content": 'You work in a shop. Be {{tone}}. Never write {"a": 1}.'},
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": "Hello. How can I help?"},
    {"role": "user", "content": "{{question}}"},
]


def extractor(guests=int):
    """It takes every town for Leeds, unless it is told to read carefully."""

    def reply(text, _):
        number, town = re.findall(r"for (\d+) in (\w+)", text)[-1]
        return json.dumps({"town": town if "carefully" in text else "Leeds", "guests": guests(number)})

    return Scripted(reply, name="extractor")


def tagger():
    """It gives every stay the tag "late", unless it is told to read carefully."""

    def reply(text, _):
        found = re.findall("late|rude|cold", text.rpartition("Stay")[2])
        return json.dumps({"tags": found if "carefully" in text else ["late"]})

    return Scripted(reply, name="tagger")


def clerk():
    """It apologises at length, unless it is told to be brief."""
    long = "We are so sorry, but your order is still on its way to you."
    return Scripted(lambda text, _: "It ships today." if "brief" in text else long, name="clerk")
