"""Results in the JUnit XML that CI services read."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from analysis.base.plain_text import one_line
from analysis.base.secrets import hide
from analysis.extraction.engines import NOT_XML


class JunitCase(NamedTuple):
    suite: str
    group: str
    name: str
    outcome: str | None  # "failure" or "skipped"
    message: str


def junit_report(cases: Iterable[JunitCase]) -> bytes:
    root, suites = Element("testsuites"), dict[str, Element]()
    for case in cases:
        if case.suite not in suites:
            suites[case.suite] = SubElement(root, "testsuite", name=_plain(case.suite))
        written = SubElement(suites[case.suite], "testcase", classname=_plain(case.group), name=_plain(case.name))
        if case.outcome:
            SubElement(written, case.outcome, message=_plain(case.message))
    for holder in (root, *suites.values()):
        for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            holder.set(name, str(len(holder.findall(f".//{tag}"))))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _plain(text: str) -> str:
    return NOT_XML.sub(" ", hide(one_line(text)))
