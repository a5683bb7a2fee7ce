"""Made-up S3 servers that behave as Ceph, Backblaze B2 and Cloudflare R2 are reported to."""

import hashlib
import threading
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from gpuhunt_catalog.settings import S3, Settings
from gpuhunt_catalog.store.store import Store
from gpuhunt_catalog.threads import in_parallel
from tests.support.catalogs import Place, listing
from tests.support.programs import S3_KEYS, catalog


def refusal(status, code):
    return httpx.Response(status, text=f"<Error><Code>{code}</Code></Error>")


@pytest.fixture
def s3(serve, monkeypatch):
    """`quirk` may answer a PUT in the server's place."""
    s3 = SimpleNamespace(objects={}, quirk=lambda request: None, url="s3://bucket/catalog")
    lock = threading.Lock()

    def answer(request):
        key, held = request.url.path, s3.objects.get(request.url.path)
        etag = held is not None and hashlib.md5(held).hexdigest()
        if "list-type" in request.url.params:
            return httpx.Response(200, text="<ListBucketResult></ListBucketResult>")
        if request.method == "GET":
            return (
                httpx.Response(200, content=held, headers={"etag": f'"{etag}"'}) if etag else refusal(404, "NoSuchKey")
            )
        if request.method == "DELETE":
            s3.objects.pop(key, None)
            return httpx.Response(204)
        if odd := s3.quirk(request):
            return odd
        wanted = request.headers.get("if-match")
        if (wanted and wanted.strip('"') != etag) or (etag and "if-none-match" in request.headers):
            return refusal(412, "PreconditionFailed")
        s3.objects[key] = request.content
        return httpx.Response(200)

    def one_at_a_time(request):
        with lock:
            return answer(request)

    s3.server = serve(one_at_a_time)
    for name, value in (S3_KEYS | {"AWS_ENDPOINT_URL": s3.server.url, "AWS_DEFAULT_REGION": "auto"}).items():
        monkeypatch.setenv(name, value)
    # Or boto3 waits a second for a "100 Continue" that this server does not send.
    monkeypatch.setattr("botocore.awsrequest.urllib3.util.wait_for_read", lambda *arguments: False)
    return s3


def twice(place, provider="acme"):
    return [place.publish(at, [listing(price=2 + at)], provider).error for at in (0, 1)]


def test_a_server_that_takes_only_a_bare_etag_is_found_out(s3):
    s3.quirk = lambda request: '"' in request.headers.get("if-match", "") and refusal(412, "PreconditionFailed")
    assert twice(Place(s3.url)) == [None, None]
    assert "ETags without quotes" in catalog("doctor", "lambdalabs", "--store", s3.url, status=1).stdout
    assert [key for key in s3.objects if ".conditions" in key] == []


def test_a_server_that_refuses_every_condition_is_told_from_a_lost_race(s3):
    s3.quirk = lambda request: "if-match" in request.headers and refusal(412, "PreconditionFailed")
    assert "even when its condition holds" in twice(Place(s3.url))[0]


def test_a_server_without_conditions_is_sent_none_once_the_operator_opts_out(s3):
    s3.quirk = lambda request: {"if-match", "if-none-match"} & set(request.headers) and refusal(501, "NotImplemented")
    place = Place(s3.url)
    assert "unconditional_writes = true" in twice(place)[0]
    place.store = Store.open(Settings(store=s3.url, s3=S3(unconditional_writes=True)))
    names = ["a", "b", "c", "d"]
    assert in_parallel(lambda name: twice(place, name), names) == [[None, None]] * 4
    assert list(place.store.index().providers) == names


@pytest.mark.slow
def test_publishers_sit_out_a_limit_on_the_writes_to_one_key(s3, monkeypatch):
    written, waits = set(), []

    def wait(attempt):
        waits.append(attempt)
        written.clear()

    def quirk(request):
        busy = request.url.path in written
        written.add(request.url.path)  # Refused writes count too.
        return busy and refusal(429, "TooManyRequests")

    s3.quirk = quirk
    monkeypatch.setattr("gpuhunt_catalog.store.blobs.swaps.pause", wait)
    places = {name: Place(s3.url) for name in "abcd"}
    assert in_parallel(lambda name: twice(places[name], name), list(places)) == [[None, None]] * 4
    assert len({request.url.path for request in s3.server.requests if ".conditions" in request.url.path}) == 4
    assert waits


def test_doctor_tells_when_the_stores_clock_is_not_ours(s3, monkeypatch):
    monkeypatch.setattr(
        "http.server.BaseHTTPRequestHandler.date_time_string", lambda self: formatdate(1e9, usegmt=True)
    )
    said = catalog("doctor", "lambdalabs", "--store", s3.url, status=1).stdout
    assert "clocks differ" in said
    assert "behind this machine's" in said
