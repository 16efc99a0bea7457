"""The parts that every made-up site has."""

import re
from collections.abc import Iterable, Mapping, Sequence

Menu = Mapping[str, Sequence[str]]

_ICON = '<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><circle cx="7" cy="7" r="5"/></svg>'


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def links(kind: str, labels: Iterable[str]) -> str:
    items = "".join(f'<li class="{kind}__item"><a href="/{slug(label)}">{label}</a></li>\n' for label in labels)
    return f'<ul class="{kind}">\n{items}</ul>'


def link_groups(kind: str, menu: Menu) -> str:
    return "\n".join(
        f'<section class="{kind}"><h3>{title}</h3>{links(f"{kind}-links", labels)}</section>'
        for title, labels in menu.items()
    )


def table(kind: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f'<th scope="col">{text}</th>' for text in heads)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f'<table class="{kind}"><thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody></table>'


def header(brand: str, menu: Menu) -> str:
    entries = "".join(
        f'<li class="menu__entry"><a href="/{slug(title)}">{title}</a>{links("submenu", labels)}</li>\n'
        for title, labels in menu.items()
    )
    return f"""<header class="site-header">
<a class="brand" href="/"><img src="/static/logo.svg" alt=""><span>{brand}</span></a>
<nav aria-label="Main"><ul class="menu">{entries}</ul></nav>
<form class="search" action="/search" role="search"><label for="q">Search</label>
<input id="q" name="q" type="search"><button>{_ICON}</button></form>
</header>"""


def footer(brand: str, menu: Menu) -> str:
    return f"""<footer class="site-footer"><div class="footer-columns">{link_groups("footer-column", menu)}</div>
<div class="legal"><p>{brand} is made up for the domdrift demo.</p>
{links("legal-links", ("Privacy", "Cookies", "Accessibility", "Terms"))}</div></footer>"""


def document(title: str, body: str, scripts: Sequence[str] = ("site",)) -> str:
    tags = "".join(f'<script src="/static/{name}.js" defer></script>\n' for name in scripts)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="/static/site.css"><link rel="icon" href="/static/logo.svg">
<style>body {{ margin: 0; font-family: system-ui, sans-serif }}</style>
</head><body>
{body}
{tags}</body></html>
"""
