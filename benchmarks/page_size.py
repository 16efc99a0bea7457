"""How the analysis grows with the page: CPU time and peak memory at ten and a hundred times the usual size, as ratios.

python benchmarks/page_size.py
"""

import gc
import time
import tracemalloc

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.comparison import compare
from analysis.dom.html_parser import parse
from analysis.dom.tree import build_tree
from analysis.selector_files.field_repair import repair_selectors

USUAL_ITEMS = 400  # About 2,000 elements.


def listing(items, name="price", extra=""):
    rows = [
        f'<li class="item"><a href="/{n}"><b>Lamp {n}</b></a><p><span class="{name}">{n}.50</span></p>'
        for n in range(items)
    ]
    return "<main><ul>" + "".join([*rows[:7], extra, *rows[7:]]) + "</ul></main>"


def nested(items, name):
    return "".join(f'<div class="{name}">' * 100 + f"<p>Text {n}</p>" + "</div>" * 100 for n in range(items // 20))


def unlike(items, name):
    return "".join(
        f"<x-{name}{n} id={name}{'abcdefghij'[n % 10] * (n // 10 % 50)}><p>{n}</p></x-{name}{n}>"
        for n in range(items * 2)
    )


def comparing(old, new):
    return lambda: compare(PageInput(old.encode()), PageInput(new.encode()), AnalysisOptions())


def repairing(old, new):
    return lambda: repair_selectors(PageInput(old.encode()), PageInput(new.encode()), ["span.price::text"], "parsel")


CASES = {
    "one item inserted": lambda n, salt: comparing(salt + listing(n), salt + listing(n, extra='<li class="item">')),
    "a class renamed in every item": lambda n, salt: comparing(salt + listing(n), salt + listing(n, "cost")),
    "deep nesting, renamed": lambda n, salt: comparing(salt + nested(n, "one"), salt + nested(n, "other")),
    "nothing alike": lambda n, salt: comparing(salt + unlike(n, "a"), salt + unlike(n, "b")),
    "repairing a list's field": lambda n, salt: repairing(salt + listing(n), salt + listing(n, "cost")),
}


def seconds(work):
    gc.collect()
    began = time.process_time()
    work()
    return time.process_time() - began


def peak(work):
    tracemalloc.start()
    work()
    highest = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return highest


def main():
    gc.set_threshold(50_000, 20, 20)
    print(f"{'':32}{'time, 10x':>12}{'time, 100x':>12}{'memory, 10x':>13}")
    for name, case in CASES.items():
        # The salt keeps one run from finding its trees in the cache of another.
        usual = min(seconds(case(USUAL_ITEMS, f"<!--{run}-->")) for run in range(4))
        times = [seconds(case(USUAL_ITEMS * factor, "")) / usual for factor in (10, 100)]
        small, large = (peak(case(USUAL_ITEMS * factor, "<!--m-->")) for factor in (1, 10))
        print(f"{name:32}{times[0]:12.1f}{times[1]:12.1f}{large / small:13.1f}")
    rows = [f"<tr><td>{n}<td><a>x</a>" for n in range(50_000)]
    old, new = "<table>" + "".join(rows), "<table>" + "".join([*rows[:99], "<tr><td>", *rows[99:]])
    reading = seconds(lambda: build_tree(parse(old.encode())))
    print(
        f"A row inserted in 50,000: {seconds(comparing(old, new)) / reading:.1f} times reading one page into its tree"
    )


if __name__ == "__main__":
    main()
