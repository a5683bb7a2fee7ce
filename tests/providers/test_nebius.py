"""Replies are made up around Nebius's published figures: no recorded one exists."""

import json
import sys
from dataclasses import replace
from urllib.parse import parse_qsl

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape import Listing
from gpuhunt_catalog.scrape.run import Origin, run_scraper
from gpuhunt_catalog.settings import Settings
from gpuhunt_providers.nebius import PROVIDER, sample
from gpuhunt_providers.nebius.sample import advice, cost, platform, spot_price
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {
    "platforms: items[].spec.presets[].allowGpuClustering": "no cluster: protobuf's JSON leaves out false",
    "platforms: items[].status": "no spot: protobuf's JSON leaves out what is empty",
    "platforms: items[].status.allowedForPreemptibles": "no spot: protobuf's JSON leaves out false",
    "resource-advice: items[].status.onDemand.available": "none is free: protobuf's JSON leaves out 0",
    "resource-advice: items[].status.preemptible.available": "none is free: protobuf's JSON leaves out 0",
}

TOKEN = {"NEBIUS_IAM_TOKEN": "made-up-token"}
ACCOUNT = {"NEBIUS_SERVICE_ACCOUNT_ID": "serviceaccount-made-up", "NEBIUS_PUBLIC_KEY_ID": "publickey-made-up"}
EIGHT = "8gpu-128vcpu-1600gb"
H200 = platform("gpu-h200-sxm", ("1gpu-16vcpu-200gb", EIGHT), 141)
L40S = platform("gpu-l40s-a", ("1gpu-8vcpu-32gb",), 48)
MARKET = [
    spot_price("eu-north1", "gpu-h200-sxm", 0.79),
    spot_price("eu-west1", "gpu-h200-sxm", 4.49),
    spot_price("us-central1", "gpu-rtx6000", 0.79),
    spot_price("uk-south1", "gpu-b300-sxm", 3.8),
]


def poll(*platforms, region="eu-west1", usd=lambda spec: 1, replies=None, **more):
    """`replies` maps the last word of a path to items, a response or a function of the request."""

    def estimate(request):
        asked = [load["spec"] for load in json.loads(request.content)["resourceSpecs"]]
        return httpx.Response(200, json={"resourceCosts": [cost(a, usd(a["spec"])) for a in reversed(asked)]})

    replies = {
        "tenants": [{"metadata": {"id": "tenant-e00abc"}}],
        "projects": [{"metadata": {"id": "project-e00xyz"}, "status": {"region": region}}],
        "platforms": list(platforms),
        "spot-price": MARKET,
        "resource-advice": [],
        "estimate-batch": estimate,
    } | (replies or {})

    def answer(request):
        found = replies[request.url.path.rpartition("/")[2]]
        if isinstance(found, list):
            return httpx.Response(200, json={"items": found} if found else {})
        return found(request) if callable(found) else found

    return scrape("nebius", answer, keys=TOKEN, **more)


@pytest.mark.parametrize(
    ("name", "preset", "reported", "region", "expected"),
    [
        ("gpu-h200-sxm", EIGHT, 141, "eu-west1", (35.92, "H200", 8, 141, 128, 1600, "FR")),
        ("gpu-rtx6000", "1gpu-24vcpu-218gb", 96, "us-central1", (0.79, "RTXPRO6000", 1, 96, 24, 218, "US")),
        ("gpu-b300-sxm", "1gpu-24vcpu-346gb", 270, "uk-south1", (3.8, "B300", 1, 288, 24, 346, "GB")),
    ],
)
def test_spot_price_is_the_regions_price_for_a_gpu_times_the_gpus(name, preset, reported, region, expected):
    row = poll(platform(name, (preset,), reported), region=region).one(spot=True)
    assert values(row, "native_price", "gpu_name", "gpu_count", "gpu_memory", "cpu", "memory", "country") == expected
    assert values(row, "instance_name", "region") == (f"{name} {preset}", region)
    assert json.loads(row["provider_data"])["is_preemptible_flat_rate"] is False


@pytest.mark.parametrize(
    ("name", "reported", "expected"),
    [
        ("gpu-rtx6000-a", 96, ("RTXPRO6000", None, 96, "x86")),
        ("gpu-b200-sxm-a", 180, ("B200", "SXM", 180, "x86")),
        ("gpu-l40s-d", 48, ("L40S", None, 48, "x86")),
        ("gpu-gb300", 279, ("GB300", None, 288, "arm")),
    ],
)
def test_platform_names_its_gpu_whatever_the_host(name, reported, expected):
    row = poll(platform(name, ("4gpu-8vcpu-32gb",), reported)).one(spot=False)
    assert values(row, "gpu_name", "gpu_variant", "gpu_memory", "cpu_arch") == expected


@pytest.mark.parametrize(
    ("name", "arch"), [("gpu-h100-sxm", "x86"), ("gpu-gb300", "arm"), ("cpu-d3", "x86"), ("gpu-vr200", None)]
)
def test_scraped_and_imported_offers_have_the_same_facts(name, arch):
    facts = {"machine_kind": "vm", "cpu_arch": arch, "network_volumes": True, "shared_memory": True}
    row = poll(platform(name, ("4vcpu-16gb" if name == "cpu-d3" else EIGHT,), 0)).one(spot=False)
    assert facts.items() <= row.items()
    assert PROVIDER.facts_of(Listing(instance_name=row["instance_name"], price=1)) == facts


@pytest.mark.parametrize(
    ("fault", "priced"),
    [
        ({"price": {"value": "36", "currency": "usd", "unitTitle": "node hour"}}, ["L40S"]),
        ({"price": {"value": True, "currency": "usd", "unitTitle": "GPU hour"}}, ["L40S"]),
        ({"region": None}, ["L40S"]),
        ({"computeInstance": {}}, []),
    ],
)
def test_calculator_does_not_stand_in_for_an_unreadable_spot_price(fault, priced):
    run = poll(H200, L40S, replies={"spot-price": [MARKET[0], MARKET[1] | fault, *MARKET[2:]]})
    assert [row["gpu_name"] for row in run.rows(spot=True)] == priced
    assert len(run.rows(spot=False)) == 3


def test_flat_rate_spot_is_spared_when_no_platform_says_that_it_has_spot():
    run = poll(H200 | {"status": {}}, L40S | {"status": {}})
    assert {row["gpu_name"] for row in run.rows(spot=True)} == {"H200"}
    assert [values(vars(skip), "part", "instance_name") for skip in run.poll.skipped] == [
        ("eu-west1/spot", "gpu-l40s-a 1gpu-8vcpu-32gb")
    ]


@pytest.mark.parametrize("value", [None, True, 10**400, {"value": 8}], ids=["null", "true", "huge", "wrapped"])
def test_malformed_size_costs_only_that_size(value):
    odd = platform("gpu-l40s-a", ("1gpu-8vcpu-32gb",), 48)
    odd["spec"]["gpuMemoryGigabytes"] = odd["spec"]["presets"][0]["resources"]["vcpuCount"] = value
    assert values(poll(odd).one(spot=False), "cpu", "memory", "gpu_memory") == (None, 32, 48)


def test_half_an_emoji_in_a_name_is_never_sent_to_the_calculator():
    odd = [platform("gpu-\ud83d", (EIGHT,), 80), platform("gpu-h100-sxm", (EIGHT,), 80)]
    odd[1]["spec"]["presets"][0]["name"] = "\ud83d"
    run = poll(replies={"platforms": httpx.Response(200, text=json.dumps({"items": [*odd, H200]}))})
    assert (dict(run.poll.failed), [row["gpu_name"] for row in run.rows()]) == ({}, ["H200"] * 4)


def test_malformed_cost_or_project_costs_no_other():
    costs = [None, cost({"metadata": {"name": "offer-1"}}, 43.2)]
    projects = [
        {"metadata": {"id": "project-e00odd"}},
        {"metadata": {"id": "project-e00xyz"}, "spec": {"region": "eu-west1"}},
    ]
    run = poll(
        H200, replies={"estimate-batch": httpx.Response(200, json={"resourceCosts": costs}), "projects": projects}
    )
    assert values(run.one(spot=False), "gpu_count", "native_price") == (8, 43.2)
    assert [skip.instance_name for skip in run.poll.skipped] == ["gpu-h200-sxm 1gpu-16vcpu-200gb"]
    assert "left out a project that names no region" in run.poll.notes


def test_calculator_prices_the_whole_instance_and_flat_rate_spot():
    run = poll(L40S, platform("cpu-d3", ("4vcpu-16gb",), 0), usd=lambda spec: 0.9 if "preemptible" in spec else 1.5484)
    assert [values(row, "instance_name", "gpu_count", "spot", "native_price") for row in run.rows()] == [
        ("gpu-l40s-a 1gpu-8vcpu-32gb", 1, False, 1.5484),
        ("cpu-d3 4vcpu-16gb", 0, False, 1.5484),
        ("gpu-l40s-a 1gpu-8vcpu-32gb", 1, True, 0.9),
    ]
    assert json.loads(run.one(spot=True)["provider_data"]) == {"fabrics": [], "is_preemptible_flat_rate": True}
    assert not [request for request in run.requests if b"offerTypes" in request.content]


def test_costs_are_matched_by_label_across_batches():
    presets = tuple(f"{vcpus}vcpu-8gb" for vcpus in range(1, 46))
    run = poll(platform("cpu-d3", presets, 0), usd=lambda spec: int(spec["resources"]["preset"].split("v")[0]))
    assert [values(row, "cpu", "native_price") for row in run.rows()] == [(n, n) for n in range(1, 46)]
    assert [request.method for request in run.requests].count("POST") == 3


def test_preset_that_costs_nothing_or_is_malformed_is_skipped_by_name():
    odd = platform("gpu-h100-sxm", (EIGHT, "4vcpu-16gb"), 80)
    odd["spec"]["presets"].append({"name": "broken"})
    run = poll(odd, L40S, usd=lambda spec: 0 if spec["resources"]["preset"] == EIGHT else 1)
    assert {row["gpu_name"] for row in run.rows()} == {"L40S"}
    names = {f"gpu-h100-sxm {preset}" for preset in (EIGHT, "4vcpu-16gb", "broken")}
    assert {skip.instance_name for skip in run.poll.skipped} == names


@pytest.mark.parametrize(("unit", "currency"), [("month", "usd"), ("hour", "ils")])
def test_cost_in_another_unit_fails_the_part(unit, currency):
    costs = [cost({"metadata": {"name": "offer-0"}}, 900) | {"aggregationUnit": {"unit": unit}}]
    reply = httpx.Response(200, json={"resourceCosts": costs, "currency": currency})
    assert "no hourly cost in USD" in poll(L40S, replies={"estimate-batch": reply}).poll.failed["eu-west1/on-demand"]


def state(level, available=0, limit=32, data="FRESH"):
    numbers = {name: value for name, value in {"available": available, "limit": limit}.items() if value}
    return numbers | {"availabilityLevel": f"AVAILABILITY_LEVEL_{level}", "dataState": f"DATA_STATE_{data}"}


@pytest.mark.parametrize(
    ("fabrics", "stock"),
    [
        ([state("LOW"), state("LOW", 1)], "in_stock"),
        ([state("LOW"), state("LOW")], "sold_out"),
        ([state("LIMIT_REACHED", limit=0)], "unknown"),
        ([state("LIMIT_REACHED")], "unknown"),
        ([state("LOW", limit=0)], "unknown"),
        ([state("LOW"), state("UNKNOWN", data="UNKNOWN")], "unknown"),
        ([state("HIGH", 8, data="STALE")], "unknown"),
        ([], "unknown"),
    ],
)
def test_our_own_quota_is_never_news_of_the_market(fabrics, stock):
    items = [
        advice("eu-west1", "gpu-h200-sxm", EIGHT, f"fabric-{n}", onDemand=level) for n, level in enumerate(fabrics)
    ]
    items.append(advice("eu-north1", "gpu-h200-sxm", EIGHT, onDemand=state("HIGH", 32)))
    run = poll(H200, replies={"resource-advice": items})
    assert [row["stock"] for row in run.rows(gpu_count=8)] == [stock, "unknown"]
    assert not any(part.stock_feed for part in run.poll.parts.values())


@pytest.mark.parametrize(
    "others",
    [
        [advice(None, "gpu-h200-sxm", EIGHT, "fabric-3", onDemand=state("HIGH", 8))],
        [advice("eu-west1", "gpu-h200-sxm", EIGHT, "fabric-3", onDemand=state("HIGH", "many"))],
        [advice("eu-north1", "gpu-h200-sxm", EIGHT, onDemand=state("HIGH"))],
        [None, None],
    ],
    ids=["no region", "no count", "no count anywhere", "mostly unreadable"],
)
def test_unreadable_advice_costs_no_price_and_sells_nothing_out(others):
    items = [advice("eu-west1", "gpu-h200-sxm", EIGHT, onDemand=state("LOW")), *others]
    row = poll(H200, replies={"resource-advice": items}).one(gpu_count=8, spot=False)
    assert values(row, "stock", "stock_count") == ("unknown", None)


@pytest.mark.parametrize(
    ("fabrics", "count"),
    [
        ([state("MEDIUM", 22, 128)], 22),
        ([state("LOW"), state("LOW", 1), state("MEDIUM", 6)], 7),
        ([state("LOW"), state("LOW")], 0),
        ([state("HIGH", 24)], None),
        ([state("MEDIUM", 32)], None),
        ([state("LOW", 1), state("HIGH", 32)], None),
        ([state("LOW", 1), state("LIMIT_REACHED")], None),
        ([state("LOW", 1), state("LOW", 2, data="STALE")], None),
        ([state("LOW", 1), state("LOW", "many")], None),
        ([], None),
    ],
)
def test_stock_is_counted_only_where_our_own_quota_does_not_bound_it(fabrics, count):
    items = [
        advice("eu-west1", "gpu-h200-sxm", EIGHT, f"fabric-{n}", onDemand=level) for n, level in enumerate(fabrics)
    ]
    run = poll(H200, replies={"resource-advice": items})
    assert [row["stock_count"] for row in run.rows(gpu_count=8)] == [count, None]


@pytest.mark.parametrize(("name", "gbps"), [("gpu-h200-sxm", 3200), ("gpu-b300-sxm", 6400), ("gpu-vr200", None)])
def test_only_a_preset_that_can_join_a_cluster_has_infiniband(name, gbps):
    record = platform(name, ("1gpu-16vcpu-200gb", EIGHT, "8gpu-64vcpu-800gb"), 141)
    del record["spec"]["presets"][2]["allowGpuClustering"]
    fabrics = [values(row, "fabric", "fabric_gbps") for row in poll(record).rows(spot=False)]
    assert fabrics == [("ethernet", None), ("infiniband", gbps), ("ethernet", None)]


def test_disks_are_billed_and_traffic_is_free():
    row = poll(L40S).one(spot=False)
    fees = values(row, "disk_price", "volume_price", "egress_price", "ingress_price", "billing_step", "terms")
    assert fees == (0.071, 0.08, 0, 0, 1, None)


def test_fabrics_are_named_for_presets_that_can_join_a_cluster():
    items = [advice("eu-west1", "gpu-h200-sxm", p["name"], f) for p in H200["spec"]["presets"] for f in ("f-7", "f-5")]
    rows = poll(H200, replies={"resource-advice": items}).rows(spot=False)
    assert [json.loads(row["provider_data"])["fabrics"] for row in rows] == [[], ["f-5", "f-7"]]


def test_prices_stand_without_the_viewer_role():
    run = poll(H200, replies={"resource-advice": httpx.Response(403, json={"code": 7, "message": "denied"})})
    assert (dict(run.poll.failed), [row["stock"] for row in run.rows()]) == ({}, ["unknown"] * 4)
    assert "viewer role" in run.poll.notes[0]


@pytest.mark.parametrize("reply", [httpx.Response(503, json={"code": 14}), []])
def test_lost_spot_list_fails_spot_alone(reply):
    run = poll(H200, replies={"spot-price": reply})
    assert (list(run.poll.parts), list(run.poll.failed)) == (["eu-west1/on-demand"], ["eu-west1/spot"])


def test_region_without_an_active_project_is_noted_and_left_as_it_was():
    projects = [
        {"metadata": {"id": "project-e00xyz"}, "spec": {"region": "eu-west1"}},
        {"metadata": {"id": "project-e00old"}, "spec": {"region": "me-west1"}, "status": {"containerState": "PARKED"}},
    ]
    run = poll(H200, replies={"projects": projects}, after=poll(H200, region="me-west1"))
    assert list(run.poll.parts) == ["eu-west1/on-demand", "eu-west1/spot"]
    assert "eu-north1, me-west1, uk-south1, us-central1" in run.poll.notes[-1]


@pytest.mark.parametrize(("last", "failure"), [({}, None), ({"nextPageToken": "2"}, "the pages do not end")])
def test_pages_are_followed_to_the_end_and_not_round_a_loop(last, failure):
    def pages(request):
        second = request.url.params.get("pageToken") == "2"
        return httpx.Response(200, json={"items": [L40S]} | last if second else {"items": [H200], "nextPageToken": "2"})

    run = poll(replies={"platforms": pages})
    assert {row["gpu_name"] for row in run.rows()} == (set() if failure else {"H200", "L40S"})
    assert [cause.rpartition(": ")[2] for cause in run.poll.failed.values()] == ([failure] * 2 if failure else [])


def test_tenant_and_project_ids_stay_out_of_messages_and_recordings(tmp_path):
    refusal = httpx.Response(403, json={"message": "project-e00xyz of tenant-e00abc"})
    run = poll(H200, replies={"estimate-batch": refusal}, record=tmp_path)
    assert "HTTP 403" in run.poll.failed["eu-west1/on-demand"]
    assert "-e00" not in str(run.poll.failed) + (tmp_path / "nebius.json").read_text()


def test_token_makes_the_service_account_unnecessary():
    assert PROVIDER.missing_keys(TOKEN) == []
    assert PROVIDER.missing_keys(ACCOUNT) == ["NEBIUS_PRIVATE_KEY_FILE"]
    assert PROVIDER.missing_keys(ACCOUNT | {"NEBIUS_PRIVATE_KEY": "key.pem"}) == []
    assert PROVIDER.missing_keys({"NEBIUS_IAM_TOKEN": " "}) == [*ACCOUNT, "NEBIUS_PRIVATE_KEY_FILE"]


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def pem(key, encryption=None):
    encryption = encryption or serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption).decode()


def log_in(serve, private_key, **more):
    def answer(request):
        if request.url.host == "auth.eu.nebius.com":
            return httpx.Response(200, json={"access_token": "granted-token", "expires_in": 43200})
        return sample.reply(request, AT)

    server = serve(answer)
    origin = Origin(environment=ACCOUNT | {"NEBIUS_PRIVATE_KEY_FILE": private_key})
    provider = replace(PROVIDER, rate=(100, 1))
    done = run_scraper("nebius", provider, now(), settings=Settings(api_root=server.url), origin=origin, **more)
    return done.poll, server.requests


@pytest.mark.parametrize("form", ["path", "pem", "escaped"])
def test_service_account_signs_its_own_login(serve, key, tmp_path, form):
    (tmp_path / "key.pem").write_text(pem(key), encoding="utf-8-sig", newline="\r\n")
    given = {"path": str(tmp_path / "key.pem"), "pem": pem(key), "escaped": pem(key).replace("\n", "\\n")}[form]
    done, (login, tenants, *_) = log_in(serve, given, record=tmp_path)
    assert dict(done.failed) == {}
    sent = dict(parse_qsl(login.content.decode()))
    assertion = sent.pop("subject_token")
    assert sent == {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
    }
    account = ACCOUNT["NEBIUS_SERVICE_ACCOUNT_ID"]
    expiry = int(done.observed_at.timestamp()) + 300
    assert jwt.decode(assertion, key.public_key(), ["RS256"]) == {"iss": account, "sub": account, "exp": expiry}
    assert jwt.get_unverified_header(assertion)["kid"] == "publickey-made-up"
    assert tenants.headers["authorization"] == "Bearer granted-token"
    recording = (tmp_path / "nebius.json").read_text()
    assert not [secret for secret in (assertion, "granted-token", account) if secret in recording]


def test_unusable_private_key_is_named_before_any_request(serve, key, tmp_path):
    public = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    for given, cause in {
        str(tmp_path / "absent.pem"): "neither a PEM key nor a readable file: No such file",
        public.decode(): "must give an RSA private key",
        pem(key, serialization.BestAvailableEncryption(b"made-up")): "with no passphrase",
    }.items():
        done, requests = log_in(serve, given)
        assert cause in done.failed["poll"]
        assert requests == []


def test_missing_extra_is_named(serve, key, monkeypatch):
    monkeypatch.setitem(sys.modules, "jwt", None)
    assert 'pip install "pyjwt[crypto]"' in log_in(serve, pem(key))[0].failed["poll"]


def test_sample_and_requests_fit_the_vendors_messages(shared):
    schema = json.loads((shared / "providers/nebius/messages.json").read_bytes())

    def check(value, kind):
        if kind.startswith("repeated "):
            for item in value:
                check(item, kind.removeprefix("repeated "))
        elif kind == "google.protobuf.Any":
            check(value, value.pop("@type").removeprefix("type.googleapis.com/"))
        elif kind in schema["messages"]:
            for name, field in value.items():
                check(field, schema["messages"][kind][name])
        elif kind in schema["enums"]:
            assert value in schema["enums"][kind]
        else:
            assert value and type(value) is {"string": str, "bool": bool, "int32": int, "uint32": int}[kind]

    calls = {
        "tenants": "iam.v1.ListTenants",
        "projects": "iam.v1.ListProjects",
        "platforms": "compute.v1.ListPlatforms",
        "spot-price": "billing.v1alpha1.ListSpotPrices",
        "resource-advice": "capacity.v1.ListResourceAdvice",
        "estimate-batch": "billing.v1.EstimateBatch",
    }
    requests = scrape("nebius", lambda request: sample.reply(request, AT), keys=TOKEN).requests
    assert {request.url.path.rpartition("/")[2] for request in requests} == calls.keys()
    for request in requests:
        call = "nebius." + calls[request.url.path.rpartition("/")[2]]
        check(sample.reply(request, AT).json(), f"{call}Response")
        assert set(request.url.params) <= schema["messages"][f"{call}Request"].keys()
    for request in poll(L40S).requests:
        if request.content:
            check(json.loads(request.content), "nebius.billing.v1.EstimateBatchRequest")
