import subprocess

import pytest
import requests
import trustme
from playwright.sync_api import expect

from monitor.web.server import serving
from monitor.web.tokens import sign_in_link
from tests.monitor.web.conftest import REPAIR, program
from tests.servers.postgres import free_port

pytestmark = pytest.mark.slow

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {{}}
http {{
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen 127.0.0.1:{outer} ssl; ssl_certificate site.pem; ssl_certificate_key site.pem;
    location /domdrift/ {{ proxy_pass http://127.0.0.1:{inner}{strip}; proxy_buffering off; }}
  }}
}}
"""


@pytest.mark.parametrize("strip", ["/", ""], ids=["prefix stripped", "prefix passed on"])
def test_behind_nginx_with_tls_and_a_prefix(home, redesign, chromium, tmp_path, strip):
    base = f"https://127.0.0.1:{(outer := free_port())}/domdrift"
    alerts = redesign(f'[web]\nurl = "{base}"')
    assert any(f"Dashboard: {base}/incidents/1" in alert.body for alert in alerts)
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(home, 0) as inner, chromium.new_context(ignore_https_errors=True) as context:
        (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(outer=outer, inner=inner, strip=strip))
        command = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as nginx:
            try:
                assert any("getrlimit" in line for line in nginx.stderr)  # It logs that once it listens.
                assert requests.get(f"{base}/incidents/1", verify=tmp_path / "ca.pem", timeout=20).status_code == 401
                tab = context.new_page()
                tab.goto(f"{base}/incidents/1")
                tab.get_by_label("The link, or its token").fill(sign_in_link(home))
                tab.keyboard.press("Enter")
                tab.get_by_role("link", name="Point at the value").click()
                tab.frame_locator(".view").locator("data").first.click()
                expect(tab.get_by_role("button", name="Choose what is around it")).to_be_visible()
                tab.get_by_role("button", name="Save as price").first.click()
                expect(tab).to_have_url(f"{base}/incidents/1")
                assert [(one["secure"], one["path"]) for one in context.cookies()] == [(True, "/domdrift")]
            finally:
                nginx.kill()
    assert REPAIR in (home.path / "prices.yaml").read_text()
