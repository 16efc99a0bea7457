"""The settings in domdrift.toml. docs/settings.md describes each."""

import os
import re
import tomllib
from datetime import UTC, time, tzinfo
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, model_validator

from analysis.base.errors import InputError, nearest_hint
from analysis.base.page_input import MAX_NODES, Parser
from analysis.base.secrets import VARIABLE
from analysis.base.times import parse_duration
from monitor.base.page_files import DEFAULT_MAX_BODY
from monitor.config.schedule import Adaptive, parse_schedule
from monitor.config.service_urls import check_http_url, check_service_url
from monitor.config.validation import Section, read_by, read_text, validated

MOST_WORKERS = 16
_HOST_VARIABLE = "DOMDRIFT_WEB_HOST"
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmg])(i?))?b?")
_PUBLIC_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]{2,39}\])(:\d{1,5})?(/[\w.~-]+)*", re.ASCII)


def check_proxy(proxy: object) -> str:
    try:
        parts = urlsplit(str(proxy))
        if VARIABLE.search(str(proxy)) or (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            return str(proxy)
    except ValueError:
        pass
    raise InputError("The proxy is not an HTTP proxy's URL. Write it as http://HOST:PORT.")


def _public_url(value: object) -> str:
    if not _PUBLIC_URL.fullmatch(url := str(value).rstrip("/")):
        raise InputError("It is not the dashboard's address. Write it as https://HOST or https://HOST/PREFIX.")
    return url


def _schedule_text(value: object) -> str:
    text = value.strftime("%H:%M") if isinstance(value, time) else str(value)
    parse_schedule(text)
    return text


def _zone_name(value: object) -> str:
    try:
        ZoneInfo(str(value))
    except (KeyError, ValueError, OSError):
        hint = nearest_hint(str(value), available_timezones()) or ' Give a name such as "Europe/Paris".'
        raise InputError(f"{value!r} is not a time zone.{hint}") from None
    return str(value)


def _byte_count(value: object) -> int:
    found = _SIZE.fullmatch(str(value).strip().lower())
    if not found or len(found[1]) > 15:
        raise InputError(f'{value!r} is not a size. Give bytes, or text such as "500kB" or "25MB".')
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmg".index(found[2] or " "))


Duration = Annotated[float, read_by(parse_duration)]
Limit = Annotated[float, Field(gt=0, le=86_400), read_by(parse_duration)]
Size = Annotated[int, Field(gt=0), read_by(_byte_count)]
ScheduleText = Annotated[str, read_by(_schedule_text)]


class ScheduleSettings(Section):
    check: ScheduleText = "03:00"
    report: ScheduleText = "monday 07:00"
    timezone: Annotated[str, read_by(_zone_name)] | None = None
    adaptive_min: Annotated[float, Field(ge=1), read_by(parse_duration)] = 3600
    adaptive_max: Duration = 7 * 86_400

    @model_validator(mode="after")
    def _can_adapt(self) -> Self:
        if self.adaptive_min > self.adaptive_max:
            bounds = f"adaptive_min ({self.adaptive_min:g} s) is above adaptive_max ({self.adaptive_max:g} s)"
            raise ValueError(f"{bounds}. Lower the one, or raise the other.")
        if isinstance(parse_schedule(self.report), Adaptive):
            raise ValueError('Only checks can be adaptive. Give report a time, such as "monday 07:00".')
        return self

    @property
    def zone(self) -> tzinfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        from tzlocal import get_localzone

        try:
            return get_localzone()
        except (KeyError, ValueError):  # A machine with no zone, or a TZ that names none, keeps UTC.
            return UTC


class FetchSettings(Section):
    host_delay: Duration = 1
    timeout: Limit = 60
    retries: Annotated[int, Field(ge=0, le=20, strict=True)] = 2
    retry_delay: Duration = 1
    max_retry_after: Duration = 120
    concurrency: Annotated[int, Field(ge=1, le=256, strict=True)] = 16
    max_body: Size = DEFAULT_MAX_BODY
    max_headers: Size = 256_000
    max_redirects: Annotated[int, Field(ge=0, le=100, strict=True)] = 10
    user_agent: Annotated[str, Field(pattern=r"^[!-~][ -~]*$")] | None = None
    proxy: Annotated[str, read_by(check_proxy)] | None = None
    ca_bundle: str | None = None
    legacy_tls: tuple[Annotated[str, read_by(lambda host: str(host).strip().lower())], ...] = ()
    allow_private: bool = False
    chromium: str | None = None
    chromium_sandbox: bool = True
    stylesheets: Literal["same-site", "any", "off"] = "same-site"


class AnalysisSettings(Section):
    parser: Parser = "fast"
    max_nodes: Annotated[int, Field(ge=10, strict=True)] = MAX_NODES
    timeout: Limit = 60
    selector_timeout: Limit = 10
    workers: Annotated[int, Field(ge=1, le=MOST_WORKERS, strict=True)] | None = None
    # The worker needs some for itself.
    max_memory: Annotated[int, Field(ge=100_000_000, le=2**60), read_by(_byte_count)] = 2_000_000_000


class WebhookSettings(Section):
    url: Annotated[str, read_by(check_http_url)]
    secret: Annotated[str, Field(min_length=1)]


class Recipients(Section):
    urls: tuple[Annotated[str, read_by(check_service_url)], ...] = ()
    webhooks: tuple[WebhookSettings, ...] = ()


class RouteSettings(Recipients):
    pages: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    send_report: bool = False

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if not (self.urls or self.webhooks):
            raise ValueError("The route has no channel. Give it urls or webhooks.")
        if not (self.pages or self.tags or self.owners or self.send_report):
            raise ValueError("The route takes nothing. Give it pages, tags or owners.")
        return self


class AlertSettings(Recipients):
    confirm_after: Duration = 600
    remind_every: Duration = 0
    group_wait: Duration = 300
    timeout: Limit = 30
    send_report: bool = True
    routes: tuple[RouteSettings, ...] = ()


class OperationsSettings(Section):
    heartbeat: Annotated[str, read_by(check_http_url)] | None = None
    overdue_after: Duration = 1800
    stalled_after: Limit = 7200
    worker_timeout: Annotated[float, Field(ge=1, le=86_400), read_by(parse_duration)] = 60
    min_free: Annotated[int, read_by(_byte_count)] = 200_000_000
    log_format: Literal["plain", "json"] = "plain"


class DiscoverSettings(Section):
    searxng: Annotated[str, read_by(check_http_url)] | None = None
    openalex_key: Annotated[str, Field(min_length=1)] | None = None
    openalex_url: Annotated[str, read_by(check_http_url)] = "https://api.openalex.org"


class WebSettings(Section):
    enabled: bool = True
    host: Annotated[str, Field(pattern=r"^[A-Za-z0-9.:-]{1,63}$")] = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535, strict=True)] = 8377
    url: Annotated[str, read_by(_public_url)] | None = None
    token: str | None = None


def base_url(settings: WebSettings, port: int | None = None) -> str:
    """Without a closing slash."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return settings.url or f"http://{f'[{host}]' if ':' in host else host}:{port or settings.port}"


class StoreSettings(Section):
    url: str | None = None


class Settings(Section):
    page_list: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None
    schedule: ScheduleSettings = ScheduleSettings()
    fetch: FetchSettings = FetchSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    alerts: AlertSettings = AlertSettings()
    operations: OperationsSettings = OperationsSettings()
    discover: DiscoverSettings = DiscoverSettings()
    web: WebSettings = WebSettings()
    store: StoreSettings = StoreSettings()


def load_settings(file: Path) -> Settings:
    settings = _read_settings(file)
    # A container's image has to choose the address before there is a settings file to put it in.
    if (host := os.environ.get(_HOST_VARIABLE)) and "host" not in settings.web.model_fields_set:
        validated(WebSettings, {"host": host}, _HOST_VARIABLE)
        return settings.model_copy(update={"web": settings.web.model_copy(update={"host": host})})
    return settings


def _read_settings(file: Path) -> Settings:
    if not file.exists():
        return Settings()
    try:
        data = tomllib.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}. Text needs straight quotes around it.") from None
    return validated(Settings, data, file)
