"""The CPU time for a changed JSON or XML body, against an HTML page of the same size, and at ten times the size.

python benchmarks/formats.py
"""

import gc
import json
import time
from random import Random

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import assess
from analysis.detection.page_state import PageState

SIZE, DAYS = 160_000, 12
WORDS = ["brass", "linen", "desk", "floor", "lamp", "shade", "cord", "steel", "reading", "wall", "oak", "glass"]


def record(number):
    own = Random(number)
    name, blurb = (" ".join(own.choices(WORDS, k=length)) for length in (3, 12))
    found = {"id": number, "name": name, "url": f"/lamps/{number}", "price": own.randrange(9_999) / 100, "blurb": blurb}
    return found | {"stock": own.randrange(50)} | ({"sale": "today"} if own.random() < 0.2 else {})


def tagged(one, opening, closing):
    return "".join(f"{opening.format(key)}{value}{closing.format(key)}" for key, value in one.items())


# The same records in each: its frame, a record, and what stands between two.
WRITERS = {
    "HTML": (
        "<html><main><ul>%s</ul></main></html>",
        lambda one: f"<li>{tagged(one, '<p class={}>', '</p>')}</li>",
        "",
    ),
    "JSON": ('{"items": [%s]}', json.dumps, ", "),
    "XML": ("<feed>%s</feed>", lambda one: f"<item>{tagged(one, '<{}>', '</{}>')}</item>", ""),
}


def days(name, size):
    """Each day brings three records, and drops the oldest."""
    frame, write, glue = WRITERS[name]
    count = size * 100 // len(glue.join(write(record(number)) for number in range(100)))
    rows = [write(record(number)) for number in range(count + 3 * DAYS)]
    return [PageInput((frame % glue.join(rows[3 * day :][:count][::-1])).encode(), day + 1) for day in range(DAYS)]


def seconds(inputs):
    gc.collect()
    state, began = PageState(), time.process_time()
    for previous, page_input in zip([None, *inputs], inputs, strict=False):
        assessment, state = assess(page_input, previous, inputs[0], state, AnalysisOptions())
        assert assessment.verdict in ("first", "content", "minor")
    return (time.process_time() - began) / len(inputs)


def main():
    gc.set_threshold(50_000, 20, 20)
    histories = {(name, factor): days(name, SIZE * factor) for factor in (1, 10) for name in WRITERS}
    turns = [{key: seconds(inputs) for key, inputs in histories.items()} for _ in range(3)]
    best = {key: min(turn[key] for turn in turns) for key in histories}
    for name in WRITERS:
        own = best[name, 1]
        print(
            f"{name}: {own * 1000:.1f} ms, {own / best['HTML', 1]:.2f} of HTML; {best[name, 10] / own:.1f} times at 10x"
        )


if __name__ == "__main__":
    main()
