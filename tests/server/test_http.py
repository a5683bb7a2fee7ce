"""`catalog serve`: its routes in this process, and the command itself on loopback."""

import re
import shutil
import subprocess
import sys
import threading
from datetime import timedelta
from functools import partial
from pathlib import Path

import httpx
import jsonschema
import pytest
import yaml
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from gpuhunt_catalog import Catalog, UsageError
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.query.filters import OPTIONS
from gpuhunt_catalog.server.answers import Answers
from gpuhunt_catalog.server.app import make_app
from gpuhunt_catalog.server.monitor import Monitor
from gpuhunt_catalog.server.parameters import filters, read
from gpuhunt_catalog.server.tokens import Token
from tests.support.catalogs import Place, listing
from tests.support.environment import ROOT
from tests.support.programs import catalog, catalog_json, serving

MANUAL = (ROOT / "docs/serving.md").read_text()


def replica(url, token=None):
    answers = Answers(partial(Catalog, url, refresh=None, reports=False))
    monitor = Monitor(answers)
    monitor.refresh()
    client = TestClient(make_app(answers, monitor, token), "http://localhost")
    client.refresh, client.answers = monitor.refresh, answers
    return client


def fleet(shift=0):
    return [listing(f"m{number}", price=2 + (number + shift) % 7, egress_price=0.01) for number in range(120)]


@pytest.fixture
def client(place):
    place.publish(now() - timedelta(minutes=30), fleet())
    return replica(place.url)


def test_offers_are_the_commands_a_hundred_at_a_time_and_compressed(client):
    reply = client.get("/v1/offers?gpu=H100&region=europe&in_stock=true")
    offers, printed = reply.json()["offers"], catalog_json("query", "--limit", 100)
    assert [offer | {"chance": 0} for offer in offers] == [row | {"chance": 0} for row in printed]
    assert (reply.json()["total"], reply.headers["content-encoding"]) == (120, "gzip")
    assert 1790 < reply.json()["sources"]["acme"]["age"] < 1900
    assert (
        "access-control-allow-origin" not in client.get("/v1/offers", headers={"Origin": "https://a.example"}).headers
    )
    assert client.get(f"/v1/offers/{offers[0]['id'][:7]}").json()["id"] == offers[0]["id"]
    assert "--gpu L4 removed the last" in client.get("/v1/offers?gpu=L4").json()["explanation"]


@pytest.mark.parametrize("asked", [{}, {"sort": "chance", "provider": "acme,new"}])
def test_a_walk_sees_one_set_of_versions_while_others_come_out_and_from_any_replica(client, place, asked):
    place.store.register_provider("new", sample=False)
    client.refresh()
    whole = client.get("/v1/offers", params={**asked, "limit": 1000}).json()["offers"]
    walked, page, server = [], {}, client
    for shift in range(1, 4):
        reply = server.get("/v1/offers", params={**asked, **page, "limit": 50}).json()
        walked, page = walked + reply["offers"], {"page": reply["next"]}
        place.publish(now(), fleet(shift))
        place.publish(now(), [listing()], "new")
        server = replica(place.url)
    assert page == {"page": None}
    assert [(row["id"], row["price"]) for row in walked] == [(row["id"], row["price"]) for row in whole]


def test_the_feed_of_changes_misses_and_repeats_nothing(client, place):
    first = client.get("/v1/changes").json()
    assert len(first["changes"]) == 120
    place.publish(now(), fleet()[1:])
    place.publish(now() - timedelta(hours=2), [listing("other")], "new")  # It came out after the cursor.
    second = client.get("/v1/changes", params={"since": first["cursor"]}).json()
    assert [(row["instance_name"], row["change"]) for row in second["changes"]] == [
        ("other", "added"),
        ("m0", "sold_out"),
    ]
    assert client.get("/v1/changes", params={"since": second["cursor"]}).json()["changes"] == []


def test_an_old_cursor_goes_on_a_week_at_a_time(place):
    for days, price in ((20, 2), (12, 3), (1, 4)):
        place.publish(now() - timedelta(days=days), [listing(price=price)])
    client, since, prices = replica(place.url), "21d", []
    assert 'Give "until"' in client.get("/v1/changes?since=21d").json()["error"]
    for until in ("14d", "7d", "now"):
        reply = client.get("/v1/changes", params={"since": since, "until": until}).json()
        since, prices = reply["cursor"], prices + [row["price"] for row in reply["changes"]]
    assert prices == [2, 3, 4]


def test_a_provider_that_cannot_be_read_does_not_keep_the_cursor_from_moving_on(place):
    for provider in ("acme", "broken"):
        place.publish(now() - timedelta(days=12), [listing()], provider)
    place.publish(now() - timedelta(days=1), [listing(price=3)])
    Path(place.url, "v2/broken/latest.json").write_text("{")
    client = replica(place.url)
    first = client.get("/v1/changes?since=13d&until=6.5d").json()
    second = client.get("/v1/changes", params={"since": first["cursor"]}).json()
    assert [row["price"] for row in second["changes"]] == [3] and list(second["errors"]) == ["broken"]


def test_a_poll_with_more_changes_than_the_limit_is_a_gap_and_not_the_end_of_the_feed(client, place, monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.server.answers.MOST_CHANGES", 100)
    place.publish(now(), [listing()], "small")
    client.refresh()
    reply = client.get("/v1/changes").json()
    assert [row["provider"] for row in reply["changes"]] == ["small"]
    assert "120 changes" in reply["gaps"]["acme"]


def test_a_removed_provider_leaves_the_status_and_the_metrics(client, place):
    place.publish(now(), [listing()], "other")
    catalog("remove", "acme", "--yes")
    client.refresh()
    assert list(client.get("/v1/status").json()["sources"]) == ["other"]
    assert 'provider="acme"' not in client.get("/metrics").text


def test_a_cursor_with_a_date_that_never_was_is_a_400(client):
    cursor = Token(now(), {"acme": "00000001-20260230T000000Z-ab"})
    assert client.get("/v1/changes", params={"since": str(cursor)}).status_code == 400


def test_an_empty_list_does_not_pass_for_a_value_that_was_left_out():
    with pytest.raises(UsageError, match='"allowed_flags" is given 0 times, and takes one value'):
        read([("allowed_flags", [])], filters())
    assert read([("region", [])], filters()) == {}


def test_a_space_in_a_list_of_names_is_no_plus(client):
    assert client.get("/v1/offers?instance=m1 ,m2 ").json()["total"] == 2


def test_plan_prices_and_status_are_the_librarys_and_heed_no_report(client, place):
    cheapest = place.catalog().query()[0]
    catalog("report", cheapest.id, "--failed")
    plan = client.get("/v1/plan?hours=10&egress=100GB&fallbacks=2").json()
    assert [(quote["id"], quote["total"]) for quote in plan["quotes"]] == [(cheapest.id, 21)]
    assert plan["best"]["id"] == cheapest.id and 0 < plan["chance"] < 1
    assert client.get("/v1/prices?gpu=H100").json()["prices"][-1]["median"] == 2
    assert client.get("/v1/prices?by=cloud").json()["prices"][-1]["cloud"] == "acme"
    [health] = client.get("/v1/status").json()["providers"]
    assert (health["offers"], health["stale"]) == (120, False)
    page = client.get("/")
    assert cheapest.id in page.text and place.url not in page.text


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/v1/offers?gpu=H10O", 400, "Did you mean H100?"),
        ("/v1/offers?regoin=eu", 400, "Did you mean region?"),
        ("/v1/offers?spot=perhaps", 400, "true or false"),
        ("/v1/offers?cpu=2&cpu=4", 400, "takes one value"),
        ("/v1/offers?limit=1001", 400, "from 0 to 1,000"),
        ("/v1/offers?exclude=" + "x" * 501, 400, "at most 500 characters"),
        ("/v1/offers?exclude=" + "x," * 30, 400, "20 names"),
        ("/v1/offers?page=c1.e30", 400, "not a value that this server gave"),
        ("/v1/changes?since=2999-01-01", 400, "later than"),
        ("/v1/offers?live=true", 400, "would call a cloud"),
        ("/v1/offers?wait=1h", 400, "would call a cloud or wait"),
        ("/v1/offers?volume=mine", 400, "own files"),
        ("/v1/offers/zzzzzz", 404, "No offer has the id"),
        ("/v1/plan", 400, '"hours" is needed'),
        ("/v1/plan?hours=-1", 400, "--hours must be a number"),
        ("/v1/prices?since=400d", 400, "at most 366 days"),
        ("/v1/prices?since=90d&every=1h", 400, "1,000 periods"),
        ("/v2", 404, "/openapi.json"),
    ],
)
def test_a_wrong_request_is_told_why(client, path, status, message):
    reply = client.get(path)
    assert reply.status_code == status and message in reply.json()["error"]


def test_a_typo_leaves_nothing_behind_a_plus_means_at_least_and_a_page_keeps_its_question(client, place):
    assert client.get("/v1/offers?provider=nope,nor").status_code == 400
    assert list(client.get("/v1/status").json()["sources"]) == ["acme"]
    assert client.get("/v1/offers?gpu=40GB+:1+&at=2999-01-01T10:00+02:00").json()["total"] == 120
    page = client.get("/v1/offers?gpu=H100").json()["next"]
    assert "of another question" in client.get("/v1/offers", params={"page": page}).json()["error"]
    place.publish(now(), [listing(stock="unknown")], "list", feed=False)
    client.refresh()
    assert {key[1] for key in metrics(client) if key[0] == "catalog_provider_offers_in_stock"} == {"acme"}


def test_a_token_is_needed_for_all_but_healthz_and_a_browser_can_give_it(client, place):
    locked = replica(place.url, "s3cret")
    assert locked.get("/healthz").json() == {"ok": True}
    for path in ("/", "/metrics", "/openapi.json", "/v1/offers", "/v1/status", "/nothing", "/healthz/"):
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic !"}):
            reply = locked.get(path, headers=headers)
            assert reply.status_code == 401 and reply.headers["www-authenticate"].startswith("Basic")
    assert locked.get("/v1/status", headers={"Authorization": "Bearer s3cret"}).status_code == 200
    assert locked.get("/openapi.json", auth=("anyone", "s3cret")).json()["security"] == [{"token": []}]


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_when_the_store_is_gone_it_answers_from_what_it_holds_and_names_no_path(client, place, tmp_path):
    Path(place.url, "v2/acme/latest.json").write_text("{")
    client.refresh()
    replies = [client.get(path) for path in ("/v1/offers", "/v1/status", "/v1/changes", "/v1/offers?at=1h", "/")]
    source = replies[0].json()["sources"]["acme"]
    assert source["cached"] and source["age"] > 1790 and "a file of the store is damaged" in source["error"]
    assert replies[1].json()["providers"][0]["offers"] == 120
    assert metrics(client)["catalog_provider_unreadable", "acme"] == 1
    shutil.rmtree(place.url)
    replies += [replica(place.url).get(path) for path in ("/v1/offers", "/v1/status", "/")]
    assert replies[-1].status_code == 503
    assert not [reply.url for reply in replies if str(tmp_path.parent) in reply.text]


def test_a_bug_is_a_500_with_no_traceback(client, monkeypatch):
    monkeypatch.setattr(client.answers.catalog, "query", lambda **asked: 1 / 0)
    reply = client.get("/v1/offers")
    assert reply.status_code == 500 and "Division" not in reply.text and "division" not in reply.text


def test_a_heavy_request_holds_up_no_light_one(client, monkeypatch):
    begun, released, prices = threading.Event(), threading.Event(), client.answers.catalog.prices

    def slow(**asked):
        begun.set()
        released.wait(30)
        return prices(**asked)

    monkeypatch.setattr(client.answers.catalog, "prices", slow)
    with client:
        heavy = threading.Thread(target=client.get, args=["/v1/prices"])
        heavy.start()
        assert begun.wait(30) and client.get("/v1/offers").status_code == 200 and heavy.is_alive()
        released.set()
        heavy.join()


def test_metrics_tell_of_each_provider_and_each_route_and_the_manuals_rule_names_real_ones(client, place):
    place.publish(now(), [])  # A guard holds this one.
    place.publish(now() - timedelta(hours=5), [listing(), listing("b", stock="sold_out")], "old", failed={"x": "down"})
    client.refresh()
    for path in ("/v1/offers/aaaaaa", "/v1/offers/bbbbbb", "/random"):
        client.get(path)
    found = metrics(client)
    names = ("stale", "offers", "offers_in_stock", "poll_failed", "polls_held")
    assert [found[f"catalog_provider_{name}", "acme"] for name in names] == [0, 120, 120, 0, 1]
    assert [found[f"catalog_provider_{name}", "old"] for name in names] == [1, 2, 1, 1, 0]
    assert found["catalog_provider_age_seconds", "old"] == pytest.approx(18_000, abs=100)
    assert (
        found["catalog_requests_total", "/v1/offers/{id}", "404"],
        found["catalog_requests_total", "other", "404"],
    ) == (2, 1)
    [rules] = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
    used = {
        name
        for rule in yaml.safe_load(rules)["groups"][0]["rules"]
        for name in re.findall(r"catalog_\w+", rule["expr"])
    }
    assert used and used <= {key[0] for key in found}


@pytest.mark.slow
def test_openapi_has_every_served_filter_and_the_replies_fit_it(samples):
    client = replica(samples.url)
    document = client.get("/openapi.json").json()
    described = {row["name"]: row["description"] for row in document["paths"]["/v1/offers"]["get"]["parameters"]}
    assert {name: described[name] for name in OPTIONS.keys() & described} == {
        name: option.help for name, option in OPTIONS.items() if name not in ("volume", "any_of")
    }
    for path, query in [
        ("offers", "limit=1000"),
        ("plan", "hours=1&egress=1TB"),
        ("prices", ""),
        ("changes", "gpu=H100"),
        ("status", ""),
    ]:
        schema = document["paths"][f"/v1/{path}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(client.get(f"/v1/{path}?{query}").json(), schema | {"components": document["components"]})


@pytest.mark.parametrize(("extra", "package"), [("serve", "fastapi"), ("mcp", "mcp")])
def test_without_its_extra_a_command_says_what_to_install(monkeypatch, extra, package):
    monkeypatch.setattr("gpuhunt_catalog.model.release.find_spec", lambda name: name == "pip")
    assert f"{sys.executable} -m pip install '{package}>=" in catalog(extra, status=1).stderr


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8000", 200), ("127.0.0.1", 200), ("[::1]:80", 200), ("evil.example", 403), ("localhost.evil.io", 403)],
)
def test_without_a_token_only_this_machines_names_are_answered(client, place, host, status):
    assert client.get("/v1/offers", headers={"host": host}).status_code == status
    with_token = replica(place.url, "s3cret").get(
        "/v1/offers", headers={"host": host, "authorization": "Bearer s3cret"}
    )
    assert with_token.status_code == 200


def test_a_new_store_in_the_old_ones_place_takes_no_provider_away(client, place):
    place.publish(now(), [listing()], "zeta")
    client.refresh()
    shutil.rmtree(place.url)
    Place(place.url).publish(now(), [listing()], "zeta")
    client.refresh()
    reply = client.get("/v1/offers").json()
    assert reply["total"] == 121 and "vanished" in reply["sources"]["acme"]["error"]


def test_the_feed_tells_of_a_removed_provider_once(client, place):
    cursor = client.get("/v1/changes").json()["cursor"]
    catalog("remove", "acme", "--yes")
    reply = client.get("/v1/changes", params={"since": cursor}).json()
    assert (reply["removed"], list(reply["gaps"])) == (["acme"], ["acme"])
    assert client.get("/v1/changes", params={"since": reply["cursor"]}).json()["gaps"] == {}


def test_it_listens_beyond_this_machine_only_with_a_token_or_when_told_to(client, monkeypatch):
    class Unbound:
        """Stands in for a socket on every address, which no test may open."""

        __enter__, __exit__, listen = (lambda self: self), (lambda *arguments: None), (lambda self, backlog: None)

        def getsockname(self):
            return "0.0.0.0", 8000

    monkeypatch.setattr("gpuhunt_catalog.cli.share.serve._bound", lambda host, port: Unbound())
    monkeypatch.setattr("gpuhunt_catalog.cli.share.serve.show_logs", lambda level: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda self, sockets: None)
    deployment, service = yaml.safe_load_all((ROOT / "schedules/serve.yaml").read_text())
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert "Anyone who can reach 0.0.0.0" in catalog(*container["args"], status=2).stderr
    catalog(*container["args"], "--public")
    assert service["spec"]["selector"] == deployment["spec"]["template"]["metadata"]["labels"]
    monkeypatch.setenv("CATALOG_SERVE_TOKEN", "s3cret")
    assert "Warning" not in catalog(*container["args"]).stderr
    monkeypatch.setenv("CATALOG_SERVE_TOKEN", "")
    assert "set, but empty" in catalog("serve", status=2).stderr


@pytest.mark.programs
def test_the_manuals_curl_examples_run(samples):
    examples = re.findall(r"^curl .*", MANUAL, re.M)
    with serving(samples.url) as url:
        assert url.startswith("http://127.0.0.1:") and len(examples) >= 4
        for example in examples:
            command = example.replace("localhost:8000", url).replace("curl", "curl --fail --silent", 1)
            assert len(subprocess.check_output(command, shell=True)) > 100, example


@pytest.fixture
def web(place, serve):
    def answer(request):
        path = Path(place.url, *request.url.path.split("/")[1:])
        return httpx.Response(200, content=path.read_bytes()) if path.is_file() else httpx.Response(404)

    return serve(answer)


def test_the_past_is_served_too_while_a_remote_store_is_down(place, web):
    for hours, price in ((50, 2), (26, 3)):
        place.publish(now() - timedelta(hours=hours), [listing(price=price)])
    client = replica(f"{web.url}/store")
    place.publish(now() - timedelta(minutes=5), [listing(price=4)])
    client.refresh()
    web.stop()
    for server in (client, replica(f"{web.url}/store")):
        prices = server.get("/v1/prices?since=3d&every=1h").json()["prices"]
        assert {row["median"] for row in prices} == {2, 3, 4, None}
        assert [change["price"] for change in server.get("/v1/changes?since=3d").json()["changes"]] == [2, 3, 4]
        assert server.get("/v1/offers?at=25h").json()["offers"][0]["price"] == 3
        assert server.get("/").status_code == 200


def test_a_folder_that_has_gone_is_not_taken_for_a_damaged_or_an_empty_one(client, place):
    shutil.rmtree(place.url)
    client.refresh()
    cause = "acme has vanished from the store. Was that moved, or unmounted?"
    offers = client.get("/v1/offers").json()
    assert (offers["total"], offers["sources"]["acme"]["error"]) == (120, cause)
    assert [client.get(path).json()["error"] for path in ("/v1/prices", "/v1/changes")] == [cause, cause]


@pytest.mark.slow
def test_it_refreshes_in_the_background_and_outlives_its_store(place, web):
    place.publish(now(), [listing()])

    def eventually(holds):
        for _ in range(300):
            if holds(reply := httpx.get(f"{url}/v1/offers").json()):
                return reply
            threading.Event().wait(0.1)
        raise AssertionError(reply)

    with serving(f"{web.url}/store") as url:
        place.publish(now(), [listing(), listing("b")])
        eventually(lambda reply: reply["total"] == 2)
        web.stop()
        reply = eventually(lambda reply: reply["sources"]["acme"]["cached"])
        assert reply["total"] == 2 and "127.0.0.1" not in str(reply)
    with serving(f"{web.url}/store") as url:
        assert httpx.get(f"{url}/v1/offers").json()["total"] == 2


@pytest.mark.programs
def test_schemathesis_finds_no_500_and_no_reply_outside_its_schema(samples, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(samples.url) as url:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--checks", checks]
        command += ["--seed", "1", "--max-examples", "25", "--phases", "examples,fuzzing"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Tested: 8" in done.stdout, done.stdout[-4000:]


def test_a_reload_of_the_page_is_as_current_as_the_api(client, place):
    client.get("/")
    place.publish(now(), [*fleet(), listing("new", price=2.71828)])
    client.refresh()
    assert "2.71828" in client.get("/").text


def test_a_browser_gets_a_page_and_not_json_for_an_empty_store_and_for_a_cancelled_login(place):
    replies = [replica(place.url, token).get("/") for token in (None, "s3cret")]
    assert [(reply.status_code, reply.headers["content-type"][:9]) for reply in replies] == [
        (503, "text/html"),
        (401, "text/html"),
    ]


@pytest.mark.parametrize(
    ("options", "host", "named"),
    [
        ({"on_loopback": True}, "localhost", True),
        ({"on_loopback": True}, "gpus.example", False),
        ({"on_loopback": True, "public": True}, "localhost", False),
        ({}, "localhost", False),
    ],
)
def test_the_page_names_the_store_only_to_a_local_visitor_of_a_private_server(client, place, options, host, named):
    app = make_app(client.answers, Monitor(client.answers), "s3cret", **options)
    page = TestClient(app, f"http://{host}").get("/", auth=("me", "s3cret"))
    assert page.status_code == 200 and (place.url in page.text) == named
