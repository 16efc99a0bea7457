"""A small shop, and the things that happen to it."""

import re

HEADER = '<header class="top"><nav class="menu">' + '<a href="/">Department</a>' * 6 + "</nav></header>"
FOOTER = '<footer class="base"><p class="legal">Terms, privacy and returns</p><a href="/">Contact</a></footer>'
INTRO = (
    '<section class="intro"><h1>Lamps</h1><p class="lead">'
    + "Lamps for every room of the house. " * 8
    + "</p></section>"
)
REVIEWS = (
    '<section class="reviews">'
    + '<blockquote class="review">Bright, sturdy, and quick to arrive at my door.</blockquote>' * 7
    + "</section>"
)


def products(number=8, price=10):
    item = '<li class="product"><a class="title" href="/">Desk lamp number {}</a><span class="price">{}.00</span><p class="blurb">Brass, with a linen shade.</p></li>'
    return '<ul class="products">' + "".join(item.format(n, price + n) for n in range(number)) + "</ul>"


def page(main=None, header=HEADER, footer=FOOTER, title="Lamps"):
    main = INTRO + products() + REVIEWS if main is None else main
    return f'<!doctype html><html><head><title>{title}</title></head><body>{header}<main id="content">{main}</main>{footer}</body></html>'


def renamed(html, change):
    return re.sub(r'class="([^"]*)"', lambda found: f'class="{change(found[1])}"', html)


def bare(body, title=""):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


CARD = '<article class="card"><div class="card-name">Desk lamp, brass, with a linen shade</div><data class="money">12.00</data></article>'
REDESIGNED = page(
    f'<div class="hero"><span class="tagline">{"Light for every room. " * 10}</span></div><div class="grid">{CARD * 12}</div>'
)
