"""A JSON API whose records change daily, and which renames a key in the last week."""

import json
from random import Random

RENAMING_DAY = 148
_BOATS = ("Curlew", "Dunlin", "Fulmar", "Guillemot", "Kittiwake", "Puffin")
_ISLANDS = ("North Isle", "Seal Rock", "Long Holm", "The Skerries")


def ferries(day: int) -> str:
    own, sailings = Random(f"sailings {day}"), []
    for number in range(own.randint(8, 14)):
        sailing: dict[str, object] = {
            "id": day * 100 + number,
            "boat": own.choice(_BOATS),
            "to": own.choice(_ISLANDS),
            "leaves": f"{6 + number:02}:{own.choice((0, 20, 40)):02}",
            "fare" if day >= RENAMING_DAY else "price": own.choice((6.5, 8.25, 11.75)),
        }
        sailings.append(sailing | ({"delay": own.choice((5, 15, 30))} if own.random() < 0.15 else {}))
    return json.dumps({"harbour": "Old Quay", "sailings": sailings}, indent=1)
