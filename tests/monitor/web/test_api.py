import re

import jsonschema

from tests.monitor.web.conftest import REPAIR, bearer, configure, visitor


def exact(schema):
    """An object has the keys that the document gives it: all of them, and no others."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False, "required": list(schema["properties"])} if "properties" in schema else {}
    return strict | {key: exact(value) for key, value in schema.items()}


def test_the_api_is_as_its_document_says(home, redesign, site):
    redesign()
    configure(home, "allow_private = true\n")
    (home.path / "reports/2025-03-06").mkdir(parents=True)
    (home.path / "reports/2025-03-06/report.pdf").write_bytes(b"%PDF")
    client, called = visitor(home), set()
    document = client.get("/api/v1/openapi.json").json
    router = client.application.url_map.bind("localhost")

    def documented(rule):
        return re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule).removeprefix("/api/v1")

    def call(method, path, status=200, **body):
        with client.open(f"/api/v1{path}", method=method, json=body or None, headers=bearer(home)) as answer:
            assert answer.status_code == status, answer.text
            rule, _ = router.match(f"/api/v1{path}".partition("?")[0], method, return_rule=True)
            called.add((documented(rule), method))
            responses = document["paths"][documented(rule)][method.lower()]["responses"]
            response = responses[str(status) if status < 400 else "default"]
            response = document["components"]["responses"].get(response.get("$ref", "").rpartition("/")[2], response)
            if schema := response["content"][answer.mimetype].get("schema"):
                jsonschema.validate(answer.json, exact(schema) | {"components": exact(document["components"])})
            return answer.json

    for path in ("/openapi.json", "/status", "/pages/1", "/captures/3", "/captures/3/body", "/incidents/2"):
        call("GET", path)
    call("GET", "/pages/9", 404)
    call("GET", "/pages?limit=5000", 400)
    call("GET", f"/reports/{call('GET', '/reports')['reports'][0]['name']}.pdf")
    assert call("GET", "/pages?verdict=major")["pages"][0]["name"] == "shop"
    assert call("GET", "/pages/1/series?since=2025-03-05&limit=1")["total"] == 2
    assert call("GET", "/captures/3/change/2")["verdict"] == "major"
    assert call("GET", "/captures/3/matches?selector=h1")["matches"][0]["value"] == "Cookware"
    assert call("GET", "/search?q=saucepan")["hits"][0]["name"] == "shop"
    assert [(one["name"], one["status"]) for one in call("GET", "/wrappers")["wrappers"]] == [("prices", "broken")]
    assert call("GET", "/incidents")["total"] == 2
    assert call("GET", "/pages/1/fields")["fields"][1]["repair"]["selector"] == REPAIR
    assert call("POST", "/pages/1/repairs", wrapper="prices", field="price", selector=REPAIR)["fields"][1]["count"]
    assert call("POST", "/incidents/1/resolve", note="done")["note"] == "done"
    assert call("POST", "/pages", 201, url=site.url("/b"))["id"] == call("POST", "/pages", url=site.url("/b"))["id"]
    assert call("PATCH", "/pages/2", tags=["a"], rank=3)["tags"] == ["a"]
    assert call("POST", "/pages/2/pause")["state"] == "paused"
    assert call("POST", "/pages/1/check")["verdict"] == "unchanged"
    assert call("POST", "/captures?url=https://pushed.test/", 201, a=1)["page_id"] == 3

    rules = [rule for rule in client.application.url_map.iter_rules() if rule.rule.startswith("/api/")]
    served = {(documented(rule), method) for rule in rules for method in rule.methods - {"HEAD", "OPTIONS"}}
    described = {(path, key.upper()) for path, item in document["paths"].items() for key in item if key != "parameters"}
    assert called == served == described
