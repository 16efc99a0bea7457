"""CPU time and peak memory of the commands that take in all pages at once, on made-up files, parsing included.

python benchmarks/search.py [--pages 1000 --pages 10000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path
from random import Random

COMMANDS = {"duplicates": ["duplicates"], "clusters": ["clusters"], "groups": ["classes", "groups"]}
PAGES_PER_TOPIC = 50
TEMPLATES = 20
STOP_WORDS = ["the", "of", "and", "to", "in", "is", "for", "with", "that", "on", "as", "by", "this", "from", "are"]


def made_up_words(random, count):
    return ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(4, 9))) for _ in range(count)]


def write_pages(folder, count):
    """About 700 words and 300 elements each. One in ten nearly copies the one before, and one in fifty is parked."""
    random = Random(1)
    common = made_up_words(random, 50_000)
    zipf = list(accumulate(1 / rank for rank in range(20, len(common) + 20)))
    topics = [made_up_words(random, 150) for _ in range(count // PAGES_PER_TOPIC + 1)]
    templates = [made_up_words(random, 6) for _ in range(TEMPLATES)]
    page = ""
    for number in range(count):
        if number % 50 == 49:
            page = "<title>For sale</title><p>This domain is for sale. Make an offer today."
        elif number % 10 == 5:
            page = page.replace("</main>", "<p>Mirrored</main>")
        else:
            topic = random.choice(topics)
            words = random.choices(STOP_WORDS, k=200) + random.choices(topic, k=200)
            words += random.choices(common, cum_weights=zipf, k=200)
            random.shuffle(words)
            page = markup(random.choice(templates), random.sample(topic, 4), words)
        (folder / f"{number:06}.html").write_text(page)


def markup(names, title, words):
    menu = "".join(f'<li class="{names[0]}"><a href="/{n}">{names[n % 6]}</a></li>' for n in range(80))
    blocks = "".join(
        f'<div class="{names[1 + n % 3]}"><p>{" ".join(words[n : n + 9])} <a href="/">{words[n + 9]}</a></p></div>'
        for n in range(0, len(words), 10)
    )
    body = f'<nav><ul>{menu}</ul></nav><main class="{names[4]}">{blocks}</main><footer class="{names[5]}">End</footer>'
    return f'<!doctype html><html lang="en"><title>{" ".join(title)}</title>{body}'


def measure(arguments):
    """Seconds of CPU, megabytes, and the command's last word."""
    command = [sys.executable, "-m", "monitor.cli", *arguments, "--format=csv"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read().strip()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), said


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, action="append", help="how many; repeat it to see the growth")
    first = {}
    for count in parser.parse_args().pages or [1_000, 10_000]:
        with tempfile.TemporaryDirectory() as folder:
            write_pages(Path(folder), count)
            for name, arguments in COMMANDS.items():
                seconds, megabytes, said = measure([*arguments, folder])
                growth = seconds / first.setdefault(name, seconds)
                print(f"{name:<12}{count:>7,} pages {seconds:6.1f} s (×{growth:.1f}) {megabytes:5.0f} MB  {said}")


if __name__ == "__main__":
    main()
