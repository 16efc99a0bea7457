"""The JSONPath and jq filters of other monitors, as JMESPath."""

import json
import re

from analysis.extraction.json_values import PREFIX

_STEP = re.compile(r"""\.(\w[\w-]*)|\.?\[["']([^"']*)["']\]|\."([^"]*)"|\.?\[(\*?|-?\d+)\]|\s*\|\s*""")


def as_jmespath(path: str) -> str | None:
    """As a field's selector. None unless it is only keys and indexes."""
    rest = path.strip().removeprefix("$")
    rest, steps = rest if rest.startswith((".", "[")) else f".{rest}", ""
    while rest and (step := _STEP.match(rest)):
        if key := step[1] or step[2] or step[3]:
            steps += "." + (key if key.isidentifier() and key.isascii() else json.dumps(key, ensure_ascii=False))
        elif step[4] is not None:
            steps += f"[{step[4].strip('*')}]"
        rest = rest[step.end() :]
    return PREFIX + steps.removeprefix(".") if steps and not rest else None
