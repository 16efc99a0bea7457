"""How a recording is written as JSON, in the store and in a case's folder. Each keeps the bodies in its own way."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from analysis.base.codec import from_json, to_json
from analysis.items.recording import Answer, Recording


def stored_recording(recording: Recording, keep_body: Callable[[Answer], str]) -> dict[str, Any]:
    """`keep_body` gives the text that stands in the place of an answer's body."""
    return dict(to_json(recording.with_answers(lambda answer: replace(answer, body=keep_body(answer).encode()))))


def read_recording(kept: dict[str, Any], read_body: Callable[[Answer], bytes]) -> Recording:
    """`read_body` gets each answer with that text as its body."""
    return from_json(Recording, kept).with_answers(lambda answer: replace(answer, body=read_body(answer)))
