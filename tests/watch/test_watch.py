"""Watches, alerts and the heartbeat, against receivers on loopback."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from apprise.plugins.discord import NotifyDiscord

from gpuhunt_catalog.model.times import now, to_ms
from tests.support.catalogs import listing
from tests.support.programs import CATALOG, catalog, catalog_json
from tests.support.server import Receiver

SECRET = Receiver.SECRET


@pytest.fixture
def hook(receivers, configure):
    configure(f'[watches.cheap]\ngpu = "H100"\nmax_price = 3\nwebhook = "{receivers[0].url}"')
    return receivers[0]


@pytest.fixture
def poll(place):
    def publish(*listings, **more):
        time.sleep(0.002)
        assert place.publish(now(), [listing("other", "L4"), *listings], force=True, **more).version

    return publish


def look(*words, status=0):
    return catalog("watch", "--once", *words, status=status)


def test_the_first_look_tells_what_matches_and_later_ones_each_arrival_once(hook, poll):
    poll(listing("there"), listing("dear", price=4), listing("out", stock="sold_out"))
    look()
    assert "Nothing new" in look().stderr
    poll(listing("there"), listing("dear", price=2.5), listing("out", price=1), listing("new", price=3))
    said = look().stdout
    look()
    assert hook.told == [["there"], ["out", "dear", "new"]]
    body = hook.bodies[1]
    assert body["watch"] == "cheap" and body["id"] != hook.bodies[0]["id"]
    assert body["offers"][0].keys() == catalog_json("query")[0].keys()
    for text in (said, body["text"]):
        assert (
            re.search(r"\$1.00/h, [a-z ]*\d+% chance, checked \d+ s ago", text)
            and f"catalog render {body['offers'][0]['id']} " in text
        )


def test_an_offer_that_flaps_is_told_again_only_after_the_quiet_time(hook, poll):
    def flap():
        for listings in ([], [listing()]):
            poll(*listings)
            look()

    flap()
    flap()
    assert hook.told == [["a"]]
    config = Path(os.environ["CATALOG_CONFIG"])
    config.write_text(config.read_text() + '\nquiet = "0.001s"')
    flap()
    assert hook.told == [["a"], ["a"]]


def test_neither_old_news_nor_a_report_nor_an_unreadable_provider_makes_an_arrival(hook, place, poll, configure):
    configure(f'[watches.w]\ngpu = "H100"\nquiet = "0"\nwebhook = "{hook.url}"')
    place.publish(now() - timedelta(hours=4), [listing("stale")], "old")
    poll(listing())
    catalog("report", place.offers()["a"].id, "--failed")
    look()
    head = Path(place.url, "v2/acme/latest.json")
    whole = head.read_bytes()
    head.write_text("{")
    assert "acme is left out" in look(status=3).stderr
    head.write_bytes(whole)
    look()
    assert hook.told == [["a"]]


def test_a_failed_delivery_is_tried_again_under_its_id_and_only_where_it_failed(receivers, configure, poll):
    failing, working = receivers
    apprise = working.url.replace("http://", "json://")
    configure(f'[watches.w]\ngpu = "H100"\nwebhook = "{failing.url}"\nnotify = ["{apprise}"]')
    failing.status = 503
    poll(listing())
    assert "webhook failed: it answered HTTP 503. It will be tried again" in look(status=3).stderr
    look(status=3)
    poll(listing(), listing("b", price=2.5))
    failing.status = 204
    look()
    look()
    assert failing.told == [["a"], ["a"], ["a", "b"]]
    assert failing.bodies[0]["id"] == failing.bodies[1]["id"] != failing.bodies[2]["id"]
    assert [body["title"] for body in working.bodies] == ["w: 1 offer now matches"] * 2


def test_a_waiting_message_follows_its_address_when_the_list_is_edited(receivers, configure, poll):
    first, second = receivers
    good, mended = (receiver.url.replace("http://", "json://") for receiver in receivers)
    poll(listing())
    configure(f'[watches.w]\nnotify = ["{good}", "json://127.0.0.1:9"]')
    look(status=3)
    configure(f'[watches.w]\nnotify = ["{mended}", "{good}"]')
    look()
    assert (len(first.bodies), len(second.bodies)) == (1, 1)


def test_two_configurations_with_a_watch_of_one_name_keep_apart(receivers, poll, tmp_path):
    poll(listing())
    for number, receiver in enumerate(receivers):
        (config := tmp_path / f"{number}.toml").write_text(f'[watches.w]\ngpu = "H100"\nwebhook = "{receiver.url}"')
        look("--config", config)
        assert receiver.told == [["a"]]


def test_a_configuration_is_the_same_by_any_path(receivers, poll, tmp_path):
    poll(listing())
    (tmp_path / "w.toml").write_text(f'[watches.w]\ngpu = "H100"\nwebhook = "{receivers[0].url}"')
    (tmp_path / "link").symlink_to(tmp_path)
    for path in ("w.toml", "link/w.toml", f"../{tmp_path.name}/w.toml"):
        look("--config", tmp_path / path)
    assert receivers[0].told == [["a"]]


def test_of_two_urls_in_one_variable_the_healthy_one_gets_no_repeats(receivers, configure, poll, monkeypatch):
    receivers[1].status = 500
    monkeypatch.setenv("BOTH", ", ".join(receiver.url.replace("http://", "json://") for receiver in receivers))
    configure('[watches.w]\nnotify = "$BOTH"')
    poll()
    for _ in range(2):
        assert "notify 2 failed" in look(status=3).stderr
    assert [len(receiver.bodies) for receiver in receivers] == [1, 2]


def test_a_look_with_no_address_takes_nothing_from_a_look_with_one(receivers, configure, poll):
    hook, address = receivers[0], f'webhook = "{receivers[0].url}"'
    poll()
    for line, answer, status in (("", 200, 0), (address, 500, 3), ("", 200, 0), (address, 200, 0)):
        configure(f"[watches.w]\n{line}")
        hook.status = answer
        look(status=status)
    assert hook.told == [["other"], ["other"]]


@pytest.mark.parametrize(("word", "status"), [("--once", 0), ("--test", 3)])
def test_a_misspelled_cloud_is_an_error_and_a_watch_with_no_address_says_so(poll, configure, word, status):
    poll(listing())
    configure('[watches.w]\ncloud = "acne"')
    assert "watch w: No offer here runs on" in catalog("watch", word, status=2).stderr
    configure("[watches.w]")
    assert "no address" in catalog("watch", word, status=status).output


def test_a_name_that_is_yet_to_come_can_be_watched_and_one_under_any_of_is_checked(poll, configure):
    poll(listing("p6-b200"))
    configure('[watches.w]\ninstance = "p6-b300"')
    assert "end it with *" in look(status=2).stderr
    configure('[watches.w]\ninstance = "p6-b300*"\nexclude = "acne"')
    look()
    configure('[watches.w]\nany_of = [{region = "europe"}, {region = "asai"}]')
    assert "Did you mean asia?" in look(status=2).stderr


@pytest.mark.slow
def test_while_it_keeps_running_a_hanging_address_delays_no_other_watchs_next_look(receivers, configure, poll):
    hanging, healthy = receivers
    released, asked, arrived = threading.Event(), threading.Event(), threading.Semaphore(0)
    hanging.before_answering, healthy.before_answering = lambda: (asked.set(), released.wait(60)), arrived.release
    configure(f'[watches.a]\ngpu = "H100"\nwebhook = "{hanging.url}"\n[watches.b]\nwebhook = "{healthy.url}"')
    poll()
    with subprocess.Popen([CATALOG, "watch", "--every", "1s"], stdout=subprocess.DEVNULL) as process:
        assert arrived.acquire(timeout=60)
        poll(listing())
        assert asked.wait(60) and arrived.acquire(timeout=60)
        poll(listing(), listing("b"))
        assert arrived.acquire(timeout=60) and len(hanging.bodies) == 1
        released.set()
        process.terminate()


def test_a_late_message_tells_what_is_true_when_it_is_sent(hook, poll, clock):
    hook.status = 503
    poll(listing("gone"), listing("stays"))
    look(status=3)
    clock.offset = timedelta(days=5)
    poll(listing("stays", price=2.5))
    clock.offset += timedelta(minutes=20)
    hook.status = 200
    look()
    [body] = hook.taken
    assert [(offer["instance_name"], offer["price"]) for offer in body["offers"]] == [("stays", 2.5)]
    assert "checked 20 min ago" in body["text"]


def test_nothing_piles_up_for_a_dead_address(hook, place, poll, clock):
    hook.status, sizes = 503, []
    for number in range(6):
        clock.offset += timedelta(hours=7)
        poll(listing(f"m{number}"))
        look("--shared", status=3)
        sizes.append(sum(len(gzip.decompress(path.read_bytes())) for path in Path(place.url).rglob("*.gz")))
    assert sizes[-1] == sizes[1]


def test_two_configurations_on_one_store_get_only_their_own_offers(receivers, poll, tmp_path, monkeypatch):
    poll(listing())
    receivers[0].status = 503
    for gpu, receiver, status in (("H100", receivers[0], 3), ("L4", receivers[1], 0)):
        monkeypatch.setenv("HOOK", receiver.url)
        (config := tmp_path / f"{gpu}.toml").write_text(f'[watches.gpu]\ngpu = "{gpu}"\nwebhook = "$HOOK"')
        look("--shared", "--config", config, status=status)
    assert receivers[1].told == [["other"]]


def test_an_edited_watch_sends_nothing_that_matched_only_before(hook, poll, configure):
    poll(listing())
    hook.status = 503
    look(status=3)
    hook.status = 200
    configure(f'[watches.cheap]\ngpu = "L4"\nwebhook = "{hook.url}"')
    look()
    assert hook.told[1:] == [["other"]]


def test_an_offer_that_is_back_within_the_quiet_time_and_stays_is_told_when_that_ends(hook, poll, clock):
    for hours, listings, messages in ((0, [listing()], 1), (1, [], 1), (2, [listing()], 1), (6.1, [listing()], 2)):
        clock.offset = timedelta(hours=hours)
        poll(*listings)
        look()
        assert len(hook.told) == messages
    clock.offset = timedelta(hours=13)
    poll(listing())
    look()
    assert hook.told == [["a"], ["a"]]


@pytest.mark.parametrize("most_bytes", [100_000, 20_000])
def test_many_matches_come_in_messages_that_a_proxy_takes(hook, poll, most_bytes):
    hook.most_bytes = most_bytes
    poll(*(listing(f"m{number}") for number in range(200)))
    look()
    names = [offer["instance_name"] for body in hook.taken for offer in body["offers"]]
    assert len(names) == len(set(names)) == 200
    assert max(len(request.content) for request in hook.server.requests) < 100_000


def test_a_refused_message_does_not_hold_up_the_next(hook, poll, configure):
    configure(f'[watches.w]\ngpu = "H100"\nnotify = "{hook.url.replace("http://", "json://")}"')
    hook.refuses = lambda body: "banned" in body["message"]
    for listings in ([listing(region="banned")], [listing(region="banned"), listing(region="fine")]):
        poll(*listings)
        look(status=3)
    assert ["fine" in body["message"] for body in hook.taken] == [True]


def test_an_alert_about_twenty_providers_fits_its_service_and_names_them_all(place, receivers, configure, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", NotifyDiscord.body_maxlen)
    configure(f'[alerts]\nnotify = "{receivers[0].url.replace("http://", "json://")}"')
    for number in range(20):
        place.publish(now(), {}, f"cloud{number:02}", failed={"all": "The network cannot be reached " * 9})
    look()
    [body] = receivers[0].bodies
    assert len(body["title"]) + len(body["message"]) < 2000
    assert all(f"cloud{number:02}" in body["message"] for number in range(20))


def test_the_state_of_the_last_release_is_carried_over_with_what_was_waiting(hook, place, poll):
    poll(listing("told"), listing("waiting"))
    ids = {name: offer.id for name, offer in place.offers(gpu="H100").items()}
    message = {"watch": "cheap", "id": "1", "offers": [{"id": ids["waiting"]}], "text": "cheap: 1 offer now matches"}
    old = {
        "format": 1,
        "seen": {"matching": {"acme": sorted(ids.values())}, "told": dict.fromkeys(ids.values(), to_ms(now()))},
        "pending": [{"at": to_ms(now()), "taken by": [], "message": message}],
    }
    place.store.blobs.write("watches/cheap.json.gz", gzip.compress(json.dumps(old).encode()))
    look("--shared")
    look("--shared")
    assert hook.told == [["waiting"]]


@pytest.mark.parametrize("command", ["schedule runpod", "doctor runpod"])
@pytest.mark.parametrize(
    ("line", "polled", "meant"),
    [('gpu = "H10O"', False, "H100"), ('region = "eurpe"', False, "europe"), ('region = "EU-R0-1"', True, "EU-RO-1")],
)
def test_a_wrong_name_in_a_watch_is_refused_at_the_start(runpod, configure, command, line, polled, meant):
    if polled:
        catalog("collect", "runpod")
    configure(f"[watches.w]\n{line}")
    said = catalog(*command.split(), status=2).stderr
    assert "[watches.w]" in said and f"Did you mean {meant}?" in said


def test_a_region_that_the_first_poll_will_bring_is_not_refused(runpod, configure):
    configure('[watches.w]\nregion = ["EU-RO-1", "westeurope"]')
    catalog("doctor", "runpod")


def test_a_slow_address_holds_up_no_other_watch(receivers, configure, poll, monkeypatch):
    slow, quick = receivers
    monkeypatch.setattr("gpuhunt_catalog.watch.addresses.TIMEOUT", 1.5)
    released, served = threading.Event(), threading.Event()
    slow.before_answering, quick.before_answering = lambda: released.wait(30), served.set
    configure(f'[watches.a]\nwebhook = "{slow.url}"\n[watches.b]\nwebhook = "{quick.url}"')
    poll()
    assert "watch a: webhook failed: it did not answer" in look(status=3).stderr
    assert served.is_set() and quick.told == [["other"]]
    released.set()


@pytest.mark.slow
def test_a_kill_between_sending_and_recording_repeats_the_message_with_its_id(hook, poll):
    poll(listing())
    process = subprocess.Popen([CATALOG, "watch"], stdout=subprocess.DEVNULL)
    hook.before_answering = lambda: (process.kill(), process.wait())
    assert process.wait(60) == -signal.SIGKILL
    look()
    look()
    assert hook.told == [["a"], ["a"]] and hook.bodies[0]["id"] == hook.bodies[1]["id"]


@pytest.mark.slow
def test_it_keeps_running_until_it_is_stopped(hook, poll):
    arrived = threading.Semaphore(0)
    hook.before_answering = arrived.release
    poll(listing())
    with subprocess.Popen([CATALOG, "watch", "--every", "1s"], stdout=subprocess.DEVNULL) as process:
        assert arrived.acquire(timeout=60)
        poll(listing(), listing("b"))
        assert arrived.acquire(timeout=60)
        process.terminate()
    assert (process.returncode, hook.told) == (0, [["a"], ["b"]])


def test_a_reader_writes_nothing_to_the_store_and_runners_share_what_they_saw_through_it(
    anywhere, hook, monkeypatch, tmp_path
):
    anywhere.publish(now(), [listing()])
    look()
    assert not anywhere.store.blobs.list("watches")
    for runner in ("one", "another"):
        monkeypatch.setenv("HOME", str(tmp_path / runner))
        look("--shared")
    assert hook.told == [["a"], ["a"]]
    catalog("verify")


def test_a_scheduled_run_watches_and_beats_and_no_address_is_shown_or_stored(
    runpod, place, receivers, configure, monkeypatch, tmp_path
):
    hook, heart = receivers
    monkeypatch.setenv("HOOK", hook.url)
    configure(
        f'poll = ["runpod"]\nheartbeat = "{heart.url}"\n'
        f'[watches.w]\nwebhook = "$HOOK"\n[alerts]\nwebhook = "{hook.url}"'
    )
    hook.status = 500
    shown = catalog("schedule", "--once", "--debug", status=3).output
    hook.status = 200
    monkeypatch.setenv("HOME", str(tmp_path / "another runner"))
    shown += catalog("schedule", "--once", "--json-logs").output  # Nothing is due.
    assert len(heart.server.requests) == 1
    assert len(hook.bodies) == 2 and hook.bodies[0]["id"] == hook.bodies[1]["id"]

    shown += catalog("doctor", "runpod", "--bundle", tmp_path / "b.zip").output + catalog("status").output
    stored = [gzip.decompress(path.read_bytes()) for path in Path(place.url).rglob("*.gz")]
    stored += [zipfile.ZipFile(tmp_path / "b.zip").read("settings.json")]
    shown += str(list(Path(place.url).rglob("*")))
    assert len(stored) > 1 and SECRET not in shown + b"".join(stored).decode()
    catalog("collect")
    catalog("collect", "--dry-run")
    assert len(heart.server.requests) == 2


def test_the_operator_is_told_once_of_each_provider_that_goes_stale_is_held_or_recovers(place, receivers, configure):
    configure(f'[alerts]\nwebhook = "{receivers[0].url}"')
    many = [listing(f"m{number}") for number in range(12)]
    place.publish(now() - timedelta(hours=5), many)
    place.publish(now(), many, "fine")
    for listings in (None, [], many):
        if listings is not None:
            place.publish(now(), listings)
        look()
        look()
    events = [[(event["provider"], event["event"]) for event in body["events"]] for body in receivers[0].bodies]
    assert events == [[("acme", "stale")], [("acme", "held")], [("acme", "recovered")]]
    held = receivers[0].bodies[1]["text"]
    assert held.count("catalog ") == 1 and held.endswith(f"catalog doctor acme --store {place.url}")


def test_the_operator_is_told_of_parts_that_go_stale_and_of_a_provider_that_never_worked(place, receivers, configure):
    configure(f'[alerts]\nwebhook = "{receivers[0].url}"')
    both, one = {"eu": [listing()], "us": [listing("b")]}, {"eu": [listing()]}
    for provider, hours in (("acme", 5), ("blip", 1)):
        place.publish(now() - timedelta(hours=hours), both, provider)
        place.publish(now(), one, provider, failed={"us": "HTTP 500"})
    place.publish(now(), {}, "never", failed={"all": "Set NEVER_API_KEY"})
    look()
    look()
    place.publish(now(), both)
    look()
    events = [[(event["provider"], event["event"]) for event in body["events"]] for body in receivers[0].bodies]
    assert events == [[("acme", "failing"), ("never", "failing")], [("acme", "recovered")]]
    assert "Set NEVER_API_KEY" in receivers[0].bodies[0]["text"]


@pytest.mark.parametrize("sign", ["gpu4.com", "x.99.io", "10.1.2.3", ":100:", "a1:b", "_A_"])
def test_a_providers_text_with_figures_is_no_link_or_emoji_either(hook, poll, sign):
    poll(listing(region=f"zone {sign} 2.5"))
    look()
    line = hook.bodies[0]["text"].splitlines()[1]
    assert sign not in line and " 2.5" in line


def test_a_providers_text_mentions_nobody_and_is_no_markup(hook, poll):
    poll(listing(region="<!channel> @everyone **x** [a](https://evil.example) `y` _z_\n# w"))
    look()
    line = hook.bodies[0]["text"].splitlines()[1]
    assert "everyone" in line and not set("<>@*[]`_#") & set(line) and "://" not in line and "evil.example" not in line


def test_a_message_about_the_demos_offers_says_that_they_are_made_up(hook, poll, configure):
    poll(listing(), sample=True)
    hook.status = 500
    assert "SAMPLE DATA" in look(status=3).stderr
    catalog("watch", "--test", status=3)
    assert ["made up" in body["text"] for body in hook.bodies] == [True, True]
    configure(f'[watches.cheap]\nmax_price = 0.01\nwebhook = "{hook.url}"')
    catalog("watch", "--test", status=3)
    assert "No offer passes its filters now." in hook.bodies[-1]["text"]


def test_a_test_checks_the_heartbeats_address_and_does_not_call_it(receivers, configure, poll):
    hook, heart = receivers
    poll()
    configure(f'heartbeat = "{heart.url}"\n[alerts]\nwebhook = "{hook.url}"')
    assert "heartbeat: not called" in catalog("watch", "--test").output and not heart.server.requests
    configure(f'heartbeat = "$UNSET"\n[alerts]\nwebhook = "{hook.url}"')
    assert "the variable UNSET is not set" in catalog("watch", "--test", status=3).stderr


def test_a_sample_goes_to_each_address_and_is_not_remembered(hook, poll):
    poll(listing())
    assert "a sample went to webhook" in catalog("watch", "--test").stdout
    look()
    assert [body.get("test") for body in hook.bodies] == [True, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[watches.w]\nregoin = "europe"', '[watches.w]: No filter or key is called "regoin". Did you mean region?'),
        ('[watches.w]\nweb_hook = "x"', "Did you mean webhook?"),
        ('[watches.w]\nmax_price = "cheap"', '"cheap" is not a valid price'),
        ('[watches.w]\nin_stock = "yes"', "True or False"),
        ('[watches.w]\nwebhook = ""', "an address is empty"),
        ('heartbeat = ""', "an address is empty"),
        ('[alerts]\nwebhook = "http://127.0.0.1:9/$TOKEN"', "write ${NAME}"),
        ("[watches.w]\ngpu = []", "gpu is an empty list"),
        ("[watches.w]\nvolume = 5", "not a volume"),
        ('[watches]\ngpu = "H100"', "Write [watches.NAME]"),
        ('[watches."a/b"]', "cannot name a watch"),
        ('[alerts]\nwebhok = "x"', 'unknown key "alerts.webhok"'),
    ],
)
@pytest.mark.parametrize("command", ["watch --once", "collect"])
def test_a_wrong_watch_is_an_error_when_the_configuration_is_read(place, configure, text, message, command):
    configure(text)
    assert message in catalog(*command.split(), status=2).stderr


def test_a_name_that_the_catalog_lacks_stops_that_watch_alone(hook, poll, configure):
    configure(f'[watches.a]\ngpu = "H10O"\n[watches.b]\nwebhook = "{hook.url}"')
    poll()
    assert "watch a: No GPU is called" in catalog("watch", status=2).stderr
    assert hook.told == [["other"]]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ('webhook = "$UNSET"', "the variable UNSET is not set"),
        (f'webhook = "{SECRET}"', "must begin with https://"),
        (f'webhook = "http://127.0.0.1:99999999999999999999/{SECRET}"', "host or port"),
        (f'webhook = "http://[::1/{SECRET}"', "host or port"),
        (f'notify = "nothing://{SECRET}"', "Apprise does not recognise the address"),
    ],
)
def test_an_address_that_cannot_work_shows_before_anything_matches(poll, configure, address, message):
    configure(f'[watches.w]\ngpu = "B200"\n{address}')
    poll()
    said = look(status=3).stderr
    assert message in said and SECRET not in said


def test_without_its_extra_notify_says_what_to_install(poll, configure, monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.model.release.find_spec", lambda name: None)
    configure('[watches.w]\nnotify = ["json://127.0.0.1:9"]')
    poll()
    assert f"uv pip install --python {sys.executable} 'apprise>=" in look(status=3).stderr
