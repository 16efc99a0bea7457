"""A small API and a small feed."""

import json

NAMES = ["Assam", "Bancha", "Ceylon", "Darjeeling", "Earl Grey", "Formosa", "Genmaicha", "Hojicha", "Ivan", "Jasmine"]


def teas(numbers=range(6), **more):
    return [
        {"id": n, "name": f"{NAMES[n % 10]} tea {n}", "price": n % 7 + 4.5, "stock": n * 40, **more} for n in numbers
    ]


def api(items=None, key="items", **more):
    return json.dumps({"page": 1, key: teas() if items is None else items, **more})


def renamed_key(items, old, new):
    return [{new if key == old else key: value for key, value in item.items()} for item in items]


def without(items, name):
    return [{key: value for key, value in item.items() if key != name} for item in items]


def feed(numbers=range(6), price="<g:price>{}</g:price>", item="entry"):
    row = '<{item} id="t{n}"><title>{name} tea {n}</title>{price}<link href="/tea/{n}"/></{item}>'
    rows = "".join(row.format(item=item, n=n, name=NAMES[n % 10], price=price.format(n % 7 + 4.5)) for n in numbers)
    return f'<?xml version="1.0"?><feed xmlns="urn:atom" xmlns:g="urn:goods"><title>Teas</title>{rows}</feed>'
