import base64
import html
import json
import time
from urllib.parse import quote, quote_plus

import pytest

from analysis.base.secrets import credentials_in, has_secret, hide, hide_in, hide_values, is_secret_name

SECRET_NAMES = """key api_key apiKey APIKEY hapikey oauth_token appid app_id password user[password] user%5Bpassword%5D
    X-Api-Key X-RapidAPI-Key Ocp-Apim-Subscription-Key Authorization Cookie client_secret X-Amz-Signature sig
    PHPSESSID jsessionid csrfmiddlewaretoken AWSAccessKeyId serviceKey auth pwd PRIVATE-TOKEN $$app_token"""
ORDINARY_NAMES = """page keyword keywords sort_key author authority monkey pageToken next_page_token id q passenger
    compass bypass design secretary tokens session Accept-Language User-Agent product_id zip_code"""


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secrets_name_is_known(name):
    assert is_secret_name(name)


@pytest.mark.parametrize("name", ORDINARY_NAMES.split())
def test_an_ordinary_parameter_stays_readable(name):
    url = f"https://example.org/?{name}=2024"
    assert not is_secret_name(name)
    assert not has_secret(url)
    assert hide(url) == url


@pytest.mark.parametrize(
    "template",
    [
        "https://example.org/a?api_key=@@&page=2",
        "It asked for https://example.org/a?page=2&amp;appid=@@.",
        "(see example.org/a?key=@@), then",
        "https://example.org/#access_token=@@&state=1",
        "https://example.org/a;jsessionid=@@",
        "https://example.org/?session=@@",
        "https://example.org/in?next=/a?token=@@&b=1",
        "https://example.org/in?next=%2Fa%3Ftoken%3D@@%26b%3D1",
        "postgresql://@@@db.example.org/shop",
        "odd answer to {'X-Api-Key': '@@', 'Accept': 'text/html'}",
        "{b'Authorization': [b'@@']}",
        '{"user": "ann", "password": "@@"}',
        r'"{\"password\": \"@@\"}"',
        """body='{"password": "@@"}'""",
        "{'token': '@@",
        'API_KEY = "@@"',
        'self.api_key: str = "@@"',
        'headers["X-Auth-Token"] = "@@"',
        'os.environ.get("SHOP_TOKEN", "@@")',
        'get(url, auth=("ann", "@@"))',
        "cookies={'visit': '@@', 'seen': '@@'}, meta={'page': 'one'}",
        "password=@@&user=ann",
        "ValueError: token=@@ was refused",
        "X-Api-Key: @@",
        "Invalid API key: @@.",
        "sent Bearer @@ twice",
    ],
)
def test_a_value_is_hidden_by_its_name(template):
    hidden = template.replace("@@", "***")
    assert hide(template.replace("@@", "made-up-secret-0123")) == hidden
    assert hide(hidden) == hidden


def test_a_short_value_is_hidden_only_by_its_name():
    values = credentials_in("https://example.org/?key=1", [("Cookie", "visit=1")], None)
    assert hide("1 of /?key=1\nCookie: visit=1", values) == "1 of /?key=***\nCookie: ***"


@pytest.mark.parametrize(
    "text",
    [
        "https://ann:${PASSWORD}@example.org/?key=${KEY}",
        "https://example.org/@ann?mail=ann@example.org",
        "{'Authorization': 'Bearer ${TOKEN}'}",
        """response.css('input[name="password"], [data-token="x"], [key=price]')""",
        "//a[@token='x']",
        'yield {"token": row.css("b::text").get(), "key": "C major", "session": "2024 Regular"}',
        'Item(token=row.css("b").get())',
        "sorted(rows, key=lambda row: row.price)",
        "password: nothing was found",
        "Bearer bonds are back",
        "rows[?key=='price' && token==`1`].value",
    ],
)
def test_ordinary_text_and_variables_stay(text):
    assert hide(text) == text


def test_a_url_has_a_secret_whether_or_not_it_is_spelt_out():
    urls = ["https://a:b@example.org/", "https://example.org/?key=1", "https://example.org/${KEY}", "http://a/?key=***"]
    assert all(map(has_secret, urls))


@pytest.mark.parametrize("escape", [str, quote, quote_plus, html.escape, lambda text: json.dumps(text)[1:-1]])
def test_a_value_is_hidden_however_it_is_escaped(escape):
    secret = 'pä ss/w+rd&"1'
    assert hide_values(f"<{escape(secret)}>", [secret]) == "<***>"


def test_values_get_their_stand_ins_and_the_longest_wins():
    stand_ins = {"TOKEN": "${TOKEN}", "TOKEN-2": "${OTHER}", "1": "${ONE}"}
    assert hide("TOKEN-2 TOKEN ${TOKEN} 1 ?key=TOKEN", stand_ins) == "${OTHER} ${TOKEN} ${TOKEN} 1 ?key=${TOKEN}"
    assert hide_values("?key=other", stand_ins) == "?key=other"


def test_the_credentials_of_a_request():
    basic = base64.b64encode(b"ann:in-basic").decode()
    headers = [
        ("Authorization", f"Basic {basic}"),
        ("Proxy-Authorization", "Bearer in-bearer"),
        ("X-Api-Key", "in-header"),
        ("Cookie", "visit=1; region=california; who=in-cookie"),
        ("Accept-Language", "en-GB,en;q=0.9"),
    ]
    url = "https://ann:in-login@example.org/?appid=in%2Furl&keyword=lamps-and-more&token=${TOKEN}"
    expected = {basic, "in-basic", "in-bearer", "in-header", "in-cookie", "in-login", "in/url"}
    assert credentials_in(url, headers, None) == expected


@pytest.mark.parametrize(
    "body",
    [
        b"user=someone&password=in+the+body",
        b'{"user": "someone", "login": [{"password": "in the body"}]}',
        b'--x\r\nContent-Disposition: form-data; name="password"\r\n\r\nin the body\r\n--x--',
    ],
)
def test_the_credentials_of_a_body(body):
    assert credentials_in("https://example.org/", [], body) - {"in+the+body"} == {"in the body"}


def test_a_structure_is_hidden_deeply():
    record = {"rows": [{"url": "/?key=a", "password": "b", "price": 3, "note": "my-value"}], "cookies": {"visit": "1"}}
    assert hide_in(record, iter(["my-value"])) == {
        "rows": [{"url": "/?key=***", "password": "***", "price": 3, "note": "***"}],
        "cookies": {"visit": "***"},
    }


def test_the_start_of_a_value_is_hidden_where_the_text_was_cut():
    assert hide("It says made-up-sec… and made-up-story…", ["made-up-secret"]) == "It says ***… and made-up-story…"


@pytest.mark.parametrize("unit", ["a=", "token=b.", "?key=", 'token="', "cookies={"])
def test_a_long_text_of_one_repeated_piece_is_not_slow(unit):
    began = time.process_time()
    hide(unit * 40_000 + "(")
    assert time.process_time() - began < 5
