"""What a watch of changedetection.io takes from outside itself, and which settings have no place here."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join
from typing import Any

from monitor.importers.monitors.changedetection_backup import LARGEST_ENTRY, Backup
from monitor.importers.monitors.watches import Entry

# The program's own bookkeeping, and the looks of its own screens. Any other key that is set is carried or listed.
_OWN = re.compile(
    r"_.*|(last|previous|date|has|rss|ui|api|active|app|remote)_.*|.*_(count|cache|time|failures|last_error_step)"
    r"|uuid|history|viewed|content[-_]type|page_title|restock|ui|base_url|pager_size|password|schema_version"
    r"|shared_diff_access|use_page_title_in_list|tag_colour|processor|time_schedule_limit|time_between_check.*"
)
_DEFAULTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("filter_text_added", "filter_text_removed", "filter_text_replaced", "ignore_whitespace"), (True,)),
    **dict.fromkeys(("filter_failure_notification_send", "follow_price_changes", "in_stock_only"), (True,)),
    "conditions_match_logic": ("ALL",),
    "fetch_backend": ("system",),
    "filter_failure_notification_threshold_attempts": (6,),
    "llm_backend_profile": (True,),
    "llm_change_summary_mode": ("replace",),
    "method": ("GET",),
    "notification_body": ("{{watch_url}} had a change.\n---\n{{diff}}\n---\n",),
    "notification_format": ("System default", "Text", "text", "HTML Color", "htmlcolor", "html"),
    "notification_title": ("ChangeDetection.io Notification - {{watch_url}}",),
    "ssim_threshold": ("0.96",),
    "timeout": (45,),
    "workers": (5, 10),
}
_STOCK_AGENT = "Chrome/87.0.4280.66"


def left_over(entry: Entry) -> list[str]:
    """Call it once all that is carried over has been read."""
    unasked = (key for key in entry.unasked() if not _OWN.fullmatch(key))
    return [key for key in unasked if entry.values.get(key) not in _DEFAULTS.get(key, ())]


@dataclass(frozen=True)
class Settings:
    backup: Backup
    root: str
    headers: dict[str, str]
    requests: Entry
    application: Entry
    tags: dict[str, Entry]
    proxies: dict[str, str]  # URLs by key.

    @classmethod
    def read(cls, backup: Backup, root: str, settings: Entry) -> "Settings":
        requests, application = settings.section("requests"), settings.section("application")
        tags = {key: Entry(values) for key, values in application.section("tags").values.items()}
        tags |= {key: backup.entry(join(root, key, "tag.json")) for key in holding(backup, root, "tag.json")}
        listed = backup.entry(join(root, "proxies.json")) if "proxies.json" in backup.folders[root] else Entry({})
        proxies = {key: listed.section(key).text("url") for key in listed.values}
        extra: Any = requests.get("extra_proxies")
        for proxy in map(Entry, extra if isinstance(extra, list) else ()):
            if proxy.text("proxy_name") and proxy.text("proxy_url"):
                proxies[_proxy_key("ui-0" + proxy.text("proxy_name"))] = proxy.text("proxy_url")
        return cls(backup, root, settings.pairs("headers"), requests, application, tags, proxies)

    def tags_of(self, watch: Entry) -> list[Entry]:
        url, own = watch.text("url").lower(), watch.texts("tags")

        def matches(pattern: str) -> bool:
            return bool(pattern) and (fnmatchcase(url, pattern) if "*" in pattern else pattern in url)

        return [tag for key, tag in self.tags.items() if matches(tag.text("url_match_pattern").lower()) or key in own]

    def headers_of(self, watch: Entry, folder: str, is_browser: bool) -> dict[str, str]:
        """A later one replaces an earlier, as it does there."""
        agent = self.requests.section("default_ua").text("html_webdriver" if is_browser else "html_requests")
        layers = [{"User-Agent": agent} if agent and _STOCK_AGENT not in agent else {}, watch.pairs("headers")]
        by_tag = (f"headers-{re.sub(r'[^a-z0-9]', '', tag.text('title').lower())}.txt" for tag in self.tags_of(watch))
        files = [join(self.root, "headers.txt"), join(folder, "headers.txt"), *(join(self.root, one) for one in by_tag)]
        layers += [self.headers, *map(self._headers_in, files)]
        return dict({name.lower(): (name, value) for layer in layers for name, value in layer.items()}.values())

    def proxy_of(self, watch: Entry) -> str | None:
        """Empty for none, and None for one that the backup does not describe. Once there are any, one is used."""
        chosen = _proxy_key(self.requests.text("proxy") if not watch.text("proxy") else watch.text("proxy"))
        if chosen == "no-proxy":
            return ""
        return self.proxies.get(chosen) if chosen else next(iter(self.proxies.values()), "")

    def _headers_in(self, name: str) -> dict[str, str]:
        if basename(name) not in self.backup.folders.get(dirname(name), ()):
            return {}
        lines = self.backup.read(name, LARGEST_ENTRY).decode("utf-8-sig", "replace").splitlines()
        pairs = (line.partition(":") for line in lines if not line.lstrip().startswith("#"))
        return {name.strip(): value.strip() for name, colon, value in pairs if colon}


def holding(backup: Backup, root: str, name: str) -> list[str]:
    return [basename(folder) for folder, names in backup.folders.items() if name in names and dirname(folder) == root]


def _proxy_key(key: str) -> str:
    """Versions number the proxies differently."""
    return re.sub(r"^ui-\d", "ui-", key)
