"""Hides secrets in text that a person or a service is given: by their names, and by their values."""

import base64
import html
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, unquote_plus

HIDDEN = "***"
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

# The values to hide, or a mapping from each to the text that stands in for it.
SecretValues = Iterable[str] | Mapping[str, str]

# Anything shorter would be found, and hidden, all over ordinary text.
_SHORTEST_VALUE = 4
_SHORTEST_CREDENTIAL = 6
_SHORTEST_CUT_VALUE = 6
_SHORTEST_RANDOM_TEXT = 16

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These three are matched against a name's words in lower case, joined by "_".
_SECRET_NAME = re.compile(
    r"""key | pass | pw | sig | otp | bearer | cookies? | set_cookie | (x_)?(app|application|client)_?id
    | .*(token|secret|password|passwd|passphrase|passcode|api_?key|authorization|authentication|csrf|xsrf)
    | .*(sess|session)_?id
    | (.*_)?(o?auth|jwt|pwd|signature|credentials?|hmac|(user|db|http|proxy|login|smtp|ftp)_?pass)
    | (.*_)?(access|account|admin|app|application|auth|client|consumer|dev|developer|encryption|licen[cs]e|master
        |private|registration|secret|security|service|session|sign|signing|subscription|user|ws)_?key(_?id)?
    | (.*_)?(access|api|auth)_?code | x_.*_key""",
    re.VERBOSE,
)
_PAGING_TOKEN = re.compile(r"(.*_)?(page|paging|pagination|next|prev|continuation|cursor|resumption|skip|sync)_?token")
# Each is as often an ordinary field, such as a parliament's `session`, so its value decides.
_DOUBTFUL_NAME = re.compile(r"key|pass|sig|signature|credentials?|cookies?|sid|(.*_)?session")

_SCHEME = r"(?:Bearer|Basic|Token|OAuth|Digest)"
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,80})"
# Every pattern below needs one of these. Most names, numbers and plain URLs have none, and are passed over quickly.
_SIGN_OF_A_NAME = re.compile(r"""[=@"']|: |%3[Dd]|Bearer""")
_URL_LOGIN = re.compile(r"(?<=://)[^\s/?#\"<>]{1,500}(?=@)")
# "==" compares, as in the JMESPath `rows[?key=='price']`.
_PARAMETER_NAME = re.compile(r"[?&;#](?P<name>[\w.%\[\]-]{1,80})=(?!=)")
# Punctuation at the end belongs to the sentence around the URL.
_PARAMETER_VALUE = re.compile(r"(?:[^\s&#\"<>]*[^\s&#\"'<>.,:;)\]\\`”])?")
_ENCODED_PARAMETER = re.compile(r"(?i)%(?:3F|26)(?P<name>[\w.-]{1,80})%3D(?P<value>(?:(?!%26)[\w%.~*+-])+)")
# A string as Python and JSON write it, also inside another string, or cut short.
_STRING = r"""[bfru]{0,2}(?P<quote>\\?["'])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\n]))*+)(?:(?P=quote)|$)"""
_QUOTED_PAIRS = (
    re.compile(rf"""["']{_NAME}\\?["']\]?\s?[:=]\s?\[?{_STRING}""", re.MULTILINE),
    re.compile(rf"""\(b?["']{_NAME}["'],\s?{_STRING}""", re.MULTILINE),
    # After "[" or "@" it is an attribute in a selector.
    re.compile(rf"(?<![\[@]){_NAME}(?:: ?str)? *[:=] *{_STRING}", re.MULTILINE),
)
_BARE_NAME = re.compile(r"(?<![\w.@\[?&;#%-])(?P<name>(?i:(?:api|access|secret) )?[\w.-]{1,80})(?P<sign>=(?!=)|: )")
_BARE_VALUE = re.compile(r"[\w~+/%!@$^*=-]+(?:\.[\w~+/%=-]+)*")
_HEADER_LINE = re.compile(
    rf"(?i)\b(?:authorization: (?={_SCHEME} )|cookie: (?=[\w.-]+=))(?P<value>[^\n\"']*[^\s\"'])",
)
_BEARER = re.compile(r"\bBearer (?P<value>(?=[\w.~+/=-]*[\d_-])[\w.~+/=-]{7,}[\w=])")
_COOKIE_DICT = re.compile(r"""(?i)cookies["']?\s?[:=]\s?\{(?:\$\{\w+\}|[^{}]){0,4000}""")
_DICT_VALUE = re.compile(rf":\s?{_STRING}", re.MULTILINE)
_LOGIN_PAIR = re.compile(rf"""(?i)auth\s?=?\s?\(\s?(?:"[^"\n]*"|'[^'\n]*'|[\w.]+),\s?{_STRING}""", re.MULTILINE)
_MULTIPART_FIELD = re.compile(r'; name="([^"\r\n]+)"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r\n]*)')
_STAND_IN = re.compile(rf"(?:{_SCHEME} )?(?:{VARIABLE.pattern}|{re.escape(HIDDEN)}|:)*")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Tell whether a parameter, header, cookie or field of this name holds a secret.

    `api_key`, `X-Auth-Token` and `user[password]` do. `keyword`, `sort_key` and `pageToken` do not.
    """
    words = _words_of(name)
    return bool(_SECRET_NAME.fullmatch(words)) and not _PAGING_TOKEN.fullmatch(words)


def has_secret(url: str) -> bool:
    """Tell whether a URL holds a login, a secret parameter or a variable, hidden already or not."""
    return hide(url) != url or HIDDEN in url or bool(VARIABLE.search(url))


def is_missing_a_secret(text: str) -> bool:
    """Tell whether the text has `***` in a secret's place: `/?key=***` does, and `/?stars=***` does not."""
    if HIDDEN not in text:
        return False
    filler = "0f" * _SHORTEST_RANDOM_TEXT
    return hide(text.replace(HIDDEN, filler)).count(filler) < text.count(HIDDEN)


def credentials_in(url: str, headers: Iterable[tuple[str, str]] = (), body: bytes | None = None) -> set[str]:
    """Return the values that a request sends as credentials, except those too short to be hidden by value."""
    values = list(_url_credentials(url))
    for name, value in headers:
        values.extend(_header_credentials(name, value))
    if body:
        values.extend(_body_credentials(body.decode(errors="replace")))
    return {value for value in values if len(value) >= _SHORTEST_CREDENTIAL and not _is_stand_in(value)}


def hide(text: str, values: SecretValues = ()) -> str:
    """Return the text without the given values, and without whatever a secret's name points to.

    `/prices?api_key=abc&page=2` becomes `/prices?api_key=***&page=2`. A `${VARIABLE}` is no secret, and stays.
    """
    text = hide_values(text, values)
    if not _SIGN_OF_A_NAME.search(text):
        return text
    pieces = []
    position = 0
    for start, end in sorted(_named_spans(text)):
        if _is_stand_in(text[start:end]):
            continue
        if start >= position:
            pieces += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def hide_values(text: str, values: SecretValues) -> str:
    """Return the text without the given values, however a URL, JSON or HTML has escaped them.

    The start of a value is hidden too, where the text was cut short with "…".
    """
    stand_ins = _stand_ins(values)
    if "…" in text:
        for value in stand_ins:
            text = _without_cut_value(text, value)
    suspects = [value for value in stand_ins if len(value) >= _SHORTEST_VALUE and _plain_part(value) in text]
    if not suspects:
        return text
    # The longest comes first, as one value can hold another.
    suspects.sort(key=lambda value: (-len(value), value))
    spellings = "|".join(f"({_spellings(value)})" for value in suspects)

    def stand_in(match: re.Match[str]) -> str:
        if match.lastindex is None:
            return match[0]
        return stand_ins[suspects[match.lastindex - 1]]

    return re.sub(rf"{spellings}|\$\{{\w+\}}", stand_in, text)


def hide_in(json_value: Any, values: SecretValues = (), *, keep: Collection[str] = ()) -> Any:
    """Return a copy of a JSON-like structure with every text in it hidden, and every field that has a secret's name.

    The text of a field that `keep` names stays as it is.
    """
    return _hidden_field("", json_value, _stand_ins(values), keep)


def hide_texts(json_value: Any, values: SecretValues = ()) -> Any:
    """Return a copy of a JSON-like structure with every text in it hidden, whatever its fields are called.

    This is for the data that a user asked for, where a `token` can as well be a coin.
    """
    stand_ins = _stand_ins(values)
    if isinstance(json_value, str):
        return hide(json_value, stand_ins)
    if isinstance(json_value, list):
        return [hide_texts(element, stand_ins) for element in json_value]
    if isinstance(json_value, Mapping):
        return {hide_texts(name, stand_ins): hide_texts(value, stand_ins) for name, value in json_value.items()}
    return json_value


def _hidden_field(name: object, value: Any, stand_ins: Mapping[str, str], keep: Collection[str]) -> Any:
    if isinstance(value, str):
        if name in keep:
            return value
        if name and isinstance(name, str) and _is_secret_field(name, value):
            shown = hide_values(value, stand_ins)
            return shown if _is_stand_in(shown) else HIDDEN
        return hide(value, stand_ins)
    if isinstance(value, list):
        return [_hidden_field(name, element, stand_ins, keep) for element in value]
    if isinstance(value, tuple):
        return tuple(_hidden_field(name, element, stand_ins, keep) for element in value)
    if not isinstance(value, Mapping):
        return value
    are_cookies = str(name).lower() == "cookies"
    hidden = {}
    for key, inner in value.items():
        shown_key = hide(key, stand_ins) if isinstance(key, str) else key
        hidden[shown_key] = _hidden_field("secret" if are_cookies else key, inner, stand_ins, keep)
    return hidden


def _without_cut_value(text: str, value: str) -> str:
    if len(value) <= _SHORTEST_CUT_VALUE:
        return text
    start = rf"{re.escape(value[:_SHORTEST_CUT_VALUE])}[^…]{{0,{len(value) - _SHORTEST_CUT_VALUE - 1}}}(?=…)"
    return re.sub(start, lambda match: HIDDEN if value.startswith(match[0]) else match[0], text)


@lru_cache(maxsize=4096)
def _words_of(name: str) -> str:
    return "_".join(_WORD.findall(unquote(name))).lower()


def _stand_ins(values: SecretValues) -> Mapping[str, str]:
    return values if isinstance(values, Mapping) else dict.fromkeys(values, HIDDEN)


def _is_stand_in(value: str) -> bool:
    return bool(_STAND_IN.fullmatch(value))


def _could_be_random(value: str) -> bool:
    return len(value) >= _SHORTEST_RANDOM_TEXT and " " not in value


def _is_no_word(value: str) -> bool:
    return len(value) >= 8 and " " not in value and not value.isalpha()


def _may_be_secret_name(name: str) -> bool:
    return is_secret_name(name) or bool(_DOUBTFUL_NAME.fullmatch(_words_of(name)))


def _is_secret_field(name: str, value: str) -> bool:
    if name.lower() in ("cookie", "set-cookie") and "=" in value:
        return True
    if _DOUBTFUL_NAME.fullmatch(_words_of(name)):
        return _could_be_random(value)
    return is_secret_name(name)


def _is_secret_parameter(name: str, value: str) -> bool:
    return is_secret_name(name) or _is_secret_field(name, value)


def _named_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value that its name or its place shows to be a secret."""
    for match in _URL_LOGIN.finditer(text):
        password = match[0].partition(":")[2]
        if not VARIABLE.fullmatch(password) and match[0] != "USER":  # Our own messages show how a URL is written.
            yield match.span()
    yield from _parameter_spans(text)
    for pattern in _QUOTED_PAIRS:
        for match in _overlapping_matches(pattern, text):
            if _is_secret_field(match["name"], match["value"]):
                yield match.span("value")
    yield from _bare_spans(text)
    for pattern in (_HEADER_LINE, _BEARER, _LOGIN_PAIR):
        for match in pattern.finditer(text):
            yield match.span("value")
    for cookies in _COOKIE_DICT.finditer(text):
        for match in _DICT_VALUE.finditer(text, *cookies.span()):
            yield match.span("value")


def _overlapping_matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yield the pattern's matches, also those inside the value of an earlier one."""
    match = pattern.search(text)
    while match:
        yield match
        match = pattern.search(text, match.start("value"))


def _bare_spans(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    for match in _BARE_NAME.finditer(text):
        if match.end() < position or not _may_be_secret_name(match["name"]):
            continue
        value = _BARE_VALUE.match(text, match.end())
        if value is None:
            continue
        position = value.end()
        is_code = text.startswith(("(", "[", "{"), position)
        # In a sentence, a colon is followed by ordinary words.
        is_value = match["sign"] == "=" or _is_no_word(value[0])
        if is_value and not is_code and _is_secret_field(match["name"], value[0]):
            yield value.span()


def _parameter_spans(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    for match in _PARAMETER_NAME.finditer(text):
        name = match["name"]
        if match.end() < position or not _may_be_secret_name(name):
            continue
        value = _PARAMETER_VALUE.match(text, match.end())
        if value and value[0] and _is_secret_parameter(name, value[0]):
            position = value.end()
            yield value.span()
    for match in _ENCODED_PARAMETER.finditer(text):
        if _is_secret_parameter(match["name"], match["value"]):
            yield match.span("value")


def _url_credentials(url: str) -> Iterator[str]:
    for login in _URL_LOGIN.findall(url):
        yield _password_of(unquote(login))
    for start, end in _parameter_spans(url):
        yield unquote(url[start:end])
        yield unquote_plus(url[start:end])


def _password_of(login: str) -> str:
    """Return the password, or the user's name where that is all: some services take a key there."""
    user, _, password = login.partition(":")
    if password and not (len(password) < _SHORTEST_CREDENTIAL and _could_be_random(user)):
        return password
    return user


def _header_credentials(name: str, value: str) -> Iterator[str]:
    if name.lower() == "cookie":
        for cookie in value.split(";"):
            cookie_name, _, content = cookie.strip().partition("=")
            content = unquote(content.strip('"'))
            # A setting such as `region=california` would be hidden wherever a page has that word.
            if _is_secret_parameter(cookie_name, content) or _is_no_word(content) or _could_be_random(content):
                yield content
    elif name.lower().endswith("authorization"):
        scheme, _, credential = value.strip().partition(" ")
        yield credential or scheme
        yield from re.findall(r'(?:token|key|signature|response)="([^"]+)"', credential)
        if scheme.lower() == "basic":
            yield _password_of(_decoded_login(credential))
    elif _is_secret_parameter(name, value):
        yield re.sub(rf"^{_SCHEME} ", "", value.strip())
    else:
        yield from _url_credentials(value)


def _decoded_login(credential: str) -> str:
    try:
        login = base64.b64decode(credential)
    except ValueError:
        return ""
    try:
        return login.decode()
    except UnicodeDecodeError:
        return login.decode("latin-1")


def _body_credentials(body: str) -> Iterator[str]:
    try:
        yield from _json_credentials("", json.loads(body))
    except (ValueError, RecursionError):
        yield from _url_credentials("?" + body)
        for name, value in _MULTIPART_FIELD.findall(body):
            if _is_secret_parameter(name, value):
                yield value


def _json_credentials(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner_name, inner_value in value.items():
            yield from _json_credentials(inner_name, inner_value)
    elif isinstance(value, list):
        for element in value:
            yield from _json_credentials(name, element)
    elif isinstance(value, str | int) and _is_secret_field(name, str(value)):
        yield str(value)


@lru_cache(maxsize=65536)
def _plain_part(value: str) -> str:
    """Return the longest part of a value that no escaping changes, which is quick to look for."""
    return max(re.split(r"[^A-Za-z0-9]+", value), key=len)


@lru_cache(maxsize=1024)
def _spellings(value: str) -> str:
    """Return a pattern for the value. Each library escapes a different set of characters, so each has its choices."""
    return "".join(_character_spellings(character) for character in value)


def _character_spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    encoded = character.encode(errors="surrogateescape" if "\udc80" <= character <= "\udcff" else "replace")
    spellings = {character, "\\" + character, json.dumps(character)[1:-1], html.escape(character)}
    spellings |= {f"&#{ord(character)};", f"&#x{ord(character):x};", f"\\u{ord(character):04x}"}
    spellings.add(encoded.decode("latin-1"))
    spellings.add("".join(f"%{byte:02x}" for byte in encoded))
    spellings.add("".join(f"%25{byte:02x}" for byte in encoded))
    if character == " ":
        spellings.add("+")
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
    return f"(?i:{'|'.join(map(re.escape, longest_first))})"
