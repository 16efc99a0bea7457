"""The signed JSON webhook. docs/alerts.md gives its format."""

import hmac
import json
import os
from base64 import b64encode
from datetime import datetime

import requests
from requests.cookies import RequestsCookieJar

from analysis.base.secrets import hide_in
from analysis.base.times import format_time
from monitor.alerts.apprise_client import Attachment, DeliveryError
from monitor.alerts.channels import Channel
from monitor.base.secrets import expand
from monitor.config.settings import Settings
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.exchange import exchange
from monitor.fetch.fetch_errors import FetchError
from monitor.fetch.http_messages import Request
from monitor.fetch.redirects import proxy_for
from snapshots.tables.incidents import Incident

FORMAT_VERSION = 1


def incident_fields(incident: Incident) -> dict[str, object]:
    evidence = incident.evidence
    page = {"id": incident.page_id, "name": evidence.name, "url": evidence.url, "site": evidence.site}
    return {
        **{name: getattr(incident, name) for name in ("id", "kind", "subject", "state", "capture_id", "baseline_id")},
        **{name: getattr(incident, name) for name in ("noticed_at", "opened_at", "closed_at")},
        **{name: getattr(evidence, name) for name in ("severity", "reason", "details")},
        "fields": evidence.findings.fields if evidence.findings else evidence.broken_fields,
        "page": None if incident.page_id is None else page,
    }


def post(
    channel: Channel, fields: dict[str, object], attachment: Attachment | None, settings: Settings, now: datetime
) -> None:
    payload = {"version": FORMAT_VERSION, "sent_at": now, **hide_in(fields)}
    if attachment:
        content = b64encode(attachment.content).decode()
        payload["attachment"] = {"name": attachment.name, "media_type": attachment.media_type, "base64": content}
    body = json.dumps(payload, default=format_time).encode()
    signature = hmac.new(os.fsencode(expand(channel.secret or "")), body, "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "X-Domdrift-Signature": f"sha256={signature}"}
    call("POST", expand(channel.url), headers, body, settings)


def call(method: str, url: str, headers: dict[str, str], body: bytes | None, settings: Settings) -> None:
    """One request to a URL from the settings. Only a 2xx answer counts."""
    try:
        request = requests.Request(method, url, headers | {"User-Agent": "domdrift"}, data=body).prepare()
    except ValueError:
        raise DeliveryError("the URL is not valid") from None
    # A little over the caller's limit, whose error names the right setting.
    seconds = settings.alerts.timeout + 1
    try:
        proxy = proxy_for(Request(url), settings.fetch)
        response = exchange(
            request,
            settings.fetch,
            jar=RequestsCookieJar(),
            proxy=proxy,
            reach=AddressPolicy.ANY,
            seconds=seconds,
            keep_bytes=1,
        )
    except FetchError as error:
        raise DeliveryError(str(error)) from None
    if not 200 <= response.status < 300:
        raise DeliveryError(f"the server answered {response.status}")
