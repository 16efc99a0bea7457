import gzip
import io
import zipfile
from datetime import time

import pytest
from openpyxl import Workbook

from monitor.config.settings import load_settings
from monitor.lists.format_detection import read_sheet
from monitor.wrappers.field_files import load_selectors

A, B = "https://example.org/a?x=1&y=2", "https://xn--bcher-kva.example/"
CSV = f'url,name,tags\n{A},Café,"a, b"\nbücher.example,Books,\n'
SITEMAP = f"""
<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="i">
<url><loc> {A} </loc><image:image><image:loc>https://example.org/a.jpg</image:loc></image:image></url>
<url><loc><![CDATA[{B}]]></loc></url></urlset>"""
BOOKMARKS = f"""<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><H3 PERSONAL_TOOLBAR_FOLDER="true">Bar</H3><DL>
<DT><H3>a</H3><DL><DT><A HREF="{A}" TAGS="b">Caf&eacute;</A><DT><A HREF="{A}#top">Again</A></DL>
<DT><A HREF="javascript:void(0)">Script</A><DT><A HREF="{B}">Books</A></DL></DL>"""


def workbook(*sheets):
    book, out = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def zipped(text):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", text)
    return out.getvalue()


WITH_NAMES = {
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": CSV.encode("cp1252"),
    "pasted": "```csv\n" + CSV.replace(",Books", ",\xa0Books") + "```\n",
    "sep": "sep=;\n" + CSV.replace(",", ";"),
    "untidy": f"Pages of example.org\n\n Tags \tPage URL\tNAME\n# it's \"old\n\t\t\n"
    f"a|b\t {A}#top \tCafé\n\t{B}\tBooks\n\t{A}\t",
    "xlsx": workbook(
        [["Notes"]], [["Our pages"], [], [None, "Link", "Name", "Tags"], [1, A, "Café", "a,b"], [2, B, "Books"]]
    ),
    "yaml": f"base: &b {{tags: [a, b]}}\npages:\n- <<: *b\n  url: {A}\n  name: Café\n- {{url: '{B}', name: Books}}",
    "yaml by name": f"Café:\n  url: {A}\n  tags: a, b\nBooks: {B}",
    "json": f'{{"pages": [{{"URL": "{A}", "name": "Café", "tags": ["a", "b"]}}, {{"url": "{B}", "name": "Books"}}]}}',
    "json lines": f'{{"url": "{A}", "name": "Café", "tags": "a,b"}}\n{{"url": "{B}", "name": "Books"}}',
    "bookmarks": BOOKMARKS,
}
WITHOUT_NAMES = {
    "text": f"# shops\n\u00a0{A} # ours\n\n<Bücher.example>\u200b\n{B}",
    "no header": f"1;{A}\n2;bücher.example",
    "sitemap": SITEMAP,
    "gzip": gzip.compress(SITEMAP.encode()),
    "yaml": f"- {A}\n- {B}",
}


@pytest.mark.parametrize("kind", WITH_NAMES)
def test_every_spelling_gives_the_same_pages(cli, home, kind):
    cli("add", "--from=-", stdin=WITH_NAMES[kind])
    found = [(page["name"], page["url"], page["tags"]) for page in cli.json("export", "pages")]
    assert found == [("Books", B, []), ("Café", A, ["a", "b"])]


@pytest.mark.parametrize("kind", WITHOUT_NAMES)
def test_urls_alone(cli, home, kind):
    cli("add", "--from=-", stdin=WITHOUT_NAMES[kind])
    assert [page["url"] for page in cli.json("list")] == [A, B]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{A}\n\nnonsense", "line 3: 'nonsense' is not"),
        (f"{A}\n{B} Books", "line 2: There is more"),
        (f'url,body\n{A},"a\nb"\n{B},a,b', "line 4: It has more cells"),
        (f"url,name\n{A},a\n{B},a", "line 3: The name 'a' is taken"),
        (f"- {A}\n- url: {B}\n  schedule: often", "line 2: 'often' is not a schedule"),
        (f'[\n"{A}",\n{{"url": "{B}", "rank": "1.000"}}]', "line 3: '1.000' is not a rank"),
        (SITEMAP.replace(B, "file:///a"), "line 4: 'file:///a'"),
    ],
)
def test_a_bad_row_is_reported_and_the_good_are_added(cli, home, text, said):
    assert said in cli("add", "--from=-", stdin=text, status=2).stderr
    assert [page["url"] for page in cli.json("list")] == [A]


REFUSED = {
    "holds no URLs": "url,name\n",
    "each hold URLs": f"old link,new link\n{A},{B}",
    "may end the URL": f"{B}a,one\n{B}b,two",
    "not closed": f'url,name\n{A},"a\n{B},b',
    "not a list of pages": "<!doctype html><p>Sign in",
    "not well-formed": SITEMAP[:-5],
    "declares XML entities": '<!DOCTYPE urlset [<!ENTITY a "b">]><urlset>&a;</urlset>',
    "entities, which are not read. Save": zipped('<!DOCTYPE a [<!ENTITY a "b">]><a/>'),
    "not a readable .xlsx": zipped("<a/>"),
    "Hide or delete": workbook([[A]], [[B]]),
    "cut short": gzip.compress(SITEMAP.encode())[:-9],
    "line 2: this is not valid JSON": f'["{A}"\n"{B}"]',
    "aliases repeat": "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
}


@pytest.mark.parametrize("said", REFUSED)
def test_what_cannot_be_read_is_explained(cli, tmp_path, said):
    assert said in cli("add", "--from=-", stdin=REFUSED[said], status=2).stderr
    assert not (tmp_path / "home").exists()


def test_the_unpacked_size_is_bounded(cli, monkeypatch):
    monkeypatch.setattr("monitor.lists.format_detection.MAX_BYTES", 1000)
    assert "larger than 1 kB" in cli("add", "--from=-", stdin=gzip.compress(b" " * 5000), status=2).stderr


def test_a_dry_run_makes_not_even_a_home(cli, tmp_path):
    assert [step["name"] for step in cli.json("add", "--from=-", "--dry-run", stdin=CSV)] == ["Café", "Books"]
    assert not (tmp_path / "home").exists()


def test_options_apply_to_each_row_and_only_a_browser_keeps_a_fragment(cli, home):
    rows = [["url", "browser", "schedule"], [B + "#/a", True, time(3)], [B + "#/a", None, None]]
    cli("add", "--from=-", "--tag=t", stdin=workbook(rows))
    found = [(page["url"], page["tags"], page.get("schedule")) for page in cli.json("export", "pages")]
    assert sorted(found) == [(B, ["t"], None), (B + "#/a", ["t"], "03:00")]


@pytest.mark.parametrize(("typed", "rank"), [("1,200", 1200), ("1.2E+03", 1200), ("1200.0", 1200), ("n/a", None)])
def test_a_rank_as_a_spreadsheet_writes_it(cli, home, typed, rank):
    cli("add", "--from=-", stdin=f"url;rank\n{A};{typed}")
    assert cli.json("export", "pages")[0]["rank"] == rank


def test_settings_and_wrappers_forgive_what_has_one_meaning(tmp_path):
    (file := tmp_path / "file").write_text('```toml\n[fetch]\nretries =\xa0"3"\n[analysis]\nparser = "HTML5lib"\n```')
    assert (load_settings(file).fetch.retries, load_settings(file).analysis.parser) == (3, "html5lib")
    file.write_text('version: "1"\nengine:\xa0HTML5\nfields:\n\xa0\xa0a: p', "utf-16")
    assert load_selectors(file).engine == "html5"


def test_a_long_list_is_added_in_batches_and_once(cli, home, monkeypatch):
    monkeypatch.setattr("monitor.lists.sync._BATCH", 7)
    text = "\n".join(f"example.org/?page={number}" for number in range(20))
    assert "Added 20 pages" in cli("add", "--from=-", stdin=text).stderr
    assert "Added 0 pages; 20 already" in cli("add", "--from=-", stdin=text).stderr
    assert cli.json("show", "example.org-20")["url"].endswith("=19")


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Цены на настольные лампы"), ("cp932", "ランプの価格一覧")])
def test_a_list_in_another_code_page(encoding, name):
    sheet = read_sheet(f"url,name\r\nhttps://example.org/,{name}\r\n".encode(encoding), "pages.csv")
    assert sheet.entries[0].values["name"] == name


@pytest.mark.parametrize(
    "around", ["<!-- a plugin -->{}", '{}<script src="/beacon.js"></script>', "<b>Warning</b>\n{}"]
)
def test_a_sitemap_with_junk_around_it(around):
    sitemap = '<?xml version="1.0"?><urlset><url><loc>https://example.org/</loc></url></urlset>'
    assert read_sheet(around.format(sitemap).encode()).entries[0].values == {"url": "https://example.org/"}
