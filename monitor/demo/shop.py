"""A busy shop's category page, with a passing sale and then a redesign."""

from dataclasses import dataclass
from itertools import product
from random import Random

from monitor.demo.markup import document, footer, header, links, slug, table

SALE_DAYS = range(58, 72)
REDESIGN_DAY = 146

_BRAND = "Copper Kettle"
_MENU = {
    "Cookware": ("Frying pans", "Saucepans", "Casseroles", "Woks", "Roasting tins", "Pan sets", "Lids"),
    "Baking": ("Cake tins", "Baking trays", "Mixing bowls", "Scales", "Rolling pins", "Cooling racks"),
    "Knives": ("Bread knives", "Paring knives", "Knife sets", "Sharpeners", "Chopping boards"),
    "Coffee and tea": ("Kettles", "Grinders", "Cafetieres", "Teapots", "Filters", "Mugs"),
    "Tableware": ("Plates", "Bowls", "Glasses", "Cutlery", "Jugs", "Table linen"),
}
_FOOTER = {
    "Help": ("Delivery", "Returns", "Track an order", "Guarantees", "Contact us"),
    "Guides": ("Choosing a pan", "Seasoning cast iron", "Induction hobs", "Recipes"),
    "Company": ("About us", "Our shops", "Careers", "Trade accounts", "Gift cards"),
}
_MATERIALS = ("Cast iron", "Stainless steel", "Copper", "Carbon steel", "Enamelled", "Non-stick")
_PANS = ("frying pan", "saucepan", "casserole", "wok", "stockpot", "griddle")
_SIZES = ("20 cm", "24 cm", "28 cm")
_FILTERS = {
    "Material": _MATERIALS,
    "Size": _SIZES,
    "Hob": ("Gas", "Induction", "Ceramic"),
    "Price": ("Under £40", "£40 to £80", "Over £80"),
}
_CATALOGUE = [f"{material} {pan}, {size}" for material, pan, size in product(_MATERIALS, _PANS, _SIZES)]
Random("catalogue").shuffle(_CATALOGUE)


@dataclass(frozen=True)
class _Product:
    title: str
    price: str
    former_price: str | None
    reviews: int
    left: int | None  # Shown when the stock is low.


def shop(day: int) -> str:
    products = _products(day)
    main = _redesigned_main(products) if day >= REDESIGN_DAY else _main(products)
    sale = day in SALE_DAYS
    banner = """<div class="promo-banner"><p><strong>Kitchen sale:</strong> 20% off selected pans</p>
<a class="button" href="/sale">Shop the sale</a><button class="promo-banner__close">Close</button></div>"""
    body = f"{banner if sale else ''}{header(_BRAND, _MENU)}\n{main}\n{footer(_BRAND, _FOOTER)}"
    scripts = ("site", "basket", "reviews", "consent", "analytics", *(["countdown"] if sale else []))
    return document(f"Cookware | {_BRAND}", body, scripts)


def _products(day: int) -> list[_Product]:
    """A new line arrives every four days, and some sell out for a while."""
    newest = day // 4
    titles = [title for title in _CATALOGUE[newest : newest + 30] if Random(f"{title} {day // 5}").random() > 0.07]
    return [_product(title, day) for title in reversed(titles)]


def _product(title: str, day: int) -> _Product:
    own = Random(title)
    pounds = own.randint(19, 120) + Random(f"{title} price {(day + own.randrange(20)) // 20}").randint(0, 4)
    reviews = own.randint(3, 240) + day // own.randint(2, 9)
    reduced = own.random() < 0.4 and day in SALE_DAYS
    stock = Random(f"{title} stock {(day + own.randrange(6)) // 6}").randint(1, 40)
    usual = f"£{pounds}.99"
    price = f"£{(pounds + 0.99) * 0.8:.2f}" if reduced else usual
    return _Product(title, price, usual if reduced else None, reviews, stock if stock < 5 else None)


def _main(products: list[_Product]) -> str:
    filters = "".join(
        f'<fieldset class="filter"><legend>{title}</legend>'
        + "".join(
            f'<label><input type="checkbox" name="{slug(value)}"><span>{value}</span></label>' for value in values
        )
        + "</fieldset>\n"
        for title, values in _FILTERS.items()
    )
    return f"""<main id="content" class="category-page">
<nav aria-label="Breadcrumb">{links("breadcrumb", ("Home", "Kitchen", "Cookware"))}</nav>
<aside class="filters"><form action="/cookware">{filters}<button>Apply</button></form></aside>
<section class="results"><h1>Cookware</h1><p class="result-count">{len(products)} products</p>
<ul class="product-list">{"".join(map(_card, products))}</ul>
{links("pagination", ("1", "2", "3", "Next"))}</section>
</main>"""


def _card(item: _Product) -> str:
    former = f'<del class="former-price">{item.former_price}</del>' if item.former_price else ""
    stock = f'<p class="low-stock">Only {item.left} left</p>' if item.left else ""
    return f"""<li class="product">
<a class="product-image" href="/p/{slug(item.title)}"><img src="/img/{slug(item.title)}.jpg" alt=""></a>
<div class="product-details"><h2 class="product-title"><a href="/p/{slug(item.title)}">{item.title}</a></h2>
<div class="rating"><span class="stars"></span><span class="review-count">{item.reviews} reviews</span></div>
<p class="product-price"><span class="price">{item.price}</span>{former}</p>{stock}</div>
<form class="add-to-basket" action="/basket" method="post">
<input type="hidden" name="product" value="{slug(item.title)}"><button>Add to basket</button></form></li>
"""


def _redesigned_main(products: list[_Product]) -> str:
    facets = "".join(
        f'<details class="facet"><summary>{title}</summary>{links("facet__options", values)}</details>\n'
        for title, values in _FILTERS.items()
    )
    guide = [("Cast iron", "Searing", "Yes"), ("Copper", "Sauces", "No"), ("Carbon steel", "Stir-fries", "Yes")]
    return f"""<main id="catalogue" class="collection">
<header class="collection__hero"><h1>Cookware</h1><p>Pans for every hob, guaranteed for ten years.</p></header>
<div class="collection__toolbar">{facets}</div>
<div class="collection__body"><div class="tile-grid">{"".join(map(_tile, products))}</div>
<button class="load-more">Show more</button></div>
<aside class="buying-guide"><h2>Which pan?</h2>{table("comparison", ("Material", "Best for", "Induction"), guide)}
</aside></main>"""


def _tile(item: _Product) -> str:
    stock = f"Only {item.left} left" if item.left else "In stock"
    return f"""<article class="tile" data-sku="{slug(item.title)}">
<figure class="tile__media"><picture><source srcset="/img/{slug(item.title)}.avif" type="image/avif">
<img src="/img/{slug(item.title)}.jpg" alt=""></picture><button class="tile__save">Save</button></figure>
<header class="tile__heading"><h3 class="tile__name"><a href="/p/{slug(item.title)}">{item.title}</a></h3></header>
<dl class="tile__facts"><dt>Reviews</dt><dd>{item.reviews}</dd><dt>Availability</dt><dd>{stock}</dd></dl>
<footer class="tile__buy"><div class="money"><data class="money__amount" value="{item.price[1:]}">{item.price}</data>
</div><button class="tile__add">Add</button></footer></article>
"""
