"""Which patches are offered: none that leaves a label or empties a field, and those that shared text allows."""

import pytest

from tests.monitor.scrapers.conftest import write

NAMES = ["Assam Gold", "Ceylon Hills", "Darjeeling First", "Earl Grey", "Formosa Oolong", "Gunpowder Green"]


@pytest.fixture
def fix(cli, source, tmp_path, scrapy_python):
    def run(old, new, body):
        lines = "".join(f"    {line.strip()}\n" for line in body.strip().splitlines())
        imports = "import lxml.html\nfrom bs4 import BeautifulSoup\n"
        (source / "reader.py").write_text(
            f"{imports}\ndef read(html, url):\n    tree = lxml.html.fromstring(html)\n{lines}"
        )
        pages = {"old.html": old, "new.html": new}
        files = write(
            tmp_path, {name: f"<html><body><h1>Teas</h1>{html}</body></html>" for name, html in pages.items()}
        )
        code = "--call=reader:read", "--source", source, "--python", scrapy_python
        return cli.json("fix", files / "old.html", files / "new.html", *code, status=1)

    return run


def rows(template, names=NAMES):
    return "".join(template.format(name=name, code=f"T{name[0]}-{1000 + len(name)}") for name in names)


def test_columns_that_share_a_path_are_each_mended_in_their_own_part(fix):
    old = "<table>" + rows("<tr><td><a>{name}</a></td><td>{code}</td></tr>") + "</table>"
    new = "<table><tbody>" + rows("<tr><td><a>{name}</a></td><td><b>{code}</b></td></tr>") + "</tbody></table>"
    body = """
        cell = '//table/tr/td[%d]'
        codes = tree.xpath(cell % 2 + '/text()')
        names = tree.xpath(cell % 1 + '/a/text()')
        return [{'name': name, 'code': code} for name, code in zip(names, codes)]
    """
    assert fix(old, new, body)["items_patched"][0] == {"name": "Assam Gold", "code": "TA-1010"}


def test_a_patch_keeps_the_part_of_a_query_that_is_worked_out(fix):
    old = "<table>" + rows("<tr><td>{name}</td><td>{code}</td></tr>") + "</table>"
    new = "<table>" + rows("<tr><td>{name}</td><td><b class='code'>{code}</b></td></tr>") + "</table>"
    body = """
        names = tree.xpath('//tr/td[1]/text()')
        codes = tree.xpath('//tr/td[%d]/text()' % len('ab'))
        return [{'name': name, 'code': code} for name, code in zip(names, codes)]
    """
    assert "//tr/td[%d]//b[contains(@class, 'code')]/text()" in fix(old, new, body)["patch"]


def test_a_class_that_other_classes_begin_with_is_asked_for_as_a_whole_word(fix):
    old = rows("<article><p class='cell tea'>{name}</p><p class='cell tea-code'>{code}</p></article>")
    body = """
        path = "//article/p[@class='cell tea%s']/text()"
        names, codes = tree.xpath(path % ''), tree.xpath(path % '-code')
        return [{'name': name, 'code': code} for name, code in zip(names, codes)]
    """
    answer = fix(old, old.replace("'cell tea'", "'cell wide tea'"), body)
    assert answer["items_patched"][0] == {"name": "Assam Gold", "code": "TA-1010"}


@pytest.mark.parametrize(
    "expression",
    [
        """tree.xpath("string(//span[contains(text(), 'Price')]/following-sibling::i)")""",
        "BeautifulSoup(html, 'lxml').find('span', string='Price').find_next_sibling('i').text",
    ],
)
@pytest.mark.parametrize(("label", "status"), [("Price", "patched"), ("Postage", "broken")])
def test_a_patch_reads_only_what_stands_under_the_same_label(fix, expression, label, status):
    old = "<div class='buy'><span class='term'>Price</span><i class='sum'>£4.50</i></div>"
    new = f"<div class='buy'><em class='term'>{label}</em><i class='sum'>£4.90</i></div>"
    assert fix(old, new, f"return {{'name': tree.findtext('.//h1'), 'price': {expression}}}")["status"] == status


@pytest.mark.parametrize(
    "code",
    ["row.findtext('b')", "row.findtext('b') or ' '", "row.xpath('b/text()')", "{'text': row.findtext('b')}"],
)
@pytest.mark.parametrize("with_code", [6, 4], ids=["in every item", "in most items"])
def test_no_patch_leaves_a_field_empty(fix, code, with_code):
    old = rows("<p class='tea'><a>{name}</a><b>{code}</b></p>", NAMES[:with_code])
    old += rows("<p class='tea'><a>{name}</a></p>", NAMES[with_code:])
    body = f"""return [{{'name': row.findtext('a'), 'code': {code}}} for row in tree.xpath("//p[@class='tea']")]"""
    assert fix(old, rows("<p class='item'><a>{name}</a></p>"), body)["status"] == "broken"


COLUMNS = {
    "name": NAMES,
    "price": ["24.50", "61.00", "38.25", "19.90", "47.10", "55.00"],
    "shipping": ["4.50", "3.10", "5.25", "2.90", "4.10", "3.00"],
}


def table(*fields):
    cells = zip(*(COLUMNS[field] for field in fields), strict=True)
    return "<table>" + "".join("<tr><td>" + "</td><td>".join(row) + "</td></tr>" for row in cells) + "</table>"


def test_a_new_column_that_raises_no_error_is_patched_past(fix):
    body = """
        rows = tree.xpath('//tr')
        return [{'name': row.xpath('td[1]/text()')[0], 'price': row.xpath('td[2]/text()')[0]} for row in rows]
    """
    answer = fix(table("name", "price"), table("name", "shipping", "price"), body)
    assert [item["price"] for item in answer["items_patched"]] == COLUMNS["price"][:3]


def test_a_field_that_is_gone_is_not_patched_to_the_first_of_what_is_left(fix):
    def teas(field):
        cells = zip(NAMES, COLUMNS[field], strict=True)
        return "".join(
            f"<li><h2>{name}</h2><i class='{field}'>${sum}</i><i class='size'>Tin</i></li>" for name, sum in cells
        )

    body = """
        rows = tree.xpath('//li')
        return [{'name': row.findtext('h2'), 'price': row.xpath('.//i[@class="price"]/text()')[:1]} for row in rows]
    """
    assert fix(teas("price"), teas("shipping"), body)["status"] == "broken"


def test_a_scraper_of_the_latest_item_is_not_tied_to_the_one_before(cli, source, tmp_path, scrapy_python):
    (source / "reader.py").write_text(
        "from parsel import Selector\n"
        "def read(html, url):\n"
        "    return {'name': Selector(html).css('h2::text').get(), 'code': Selector(html).css('i::text').get()}\n"
    )
    news = "<article><h2>{name}</h2><i>{code}</i></article>"
    files = write(tmp_path, {"old.html": rows(news, NAMES[:1]), "new.html": rows(news, NAMES[1::-1])})
    code = "--call=reader:read", "--source", source, "--python", scrapy_python
    assert cli.json("fix", files / "old.html", files / "new.html", *code)["status"] == "ok"
