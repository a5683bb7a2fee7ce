"""`--model`, on made-up offers and a made-up Hub on loopback."""

import json
import shlex
import subprocess
from functools import partial

import httpx
import pytest
from fastapi.testclient import TestClient

from gpuhunt_catalog import Catalog, CatalogError, UsageError, render
from gpuhunt_catalog.launch.render import TARGETS
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.query.values import PublicModelId
from gpuhunt_catalog.server.answers import Answers
from gpuhunt_catalog.server.app import make_app
from gpuhunt_catalog.server.monitor import Monitor
from gpuhunt_catalog.server.tools import make_server
from tests.support.catalogs import listing
from tests.support.programs import catalog, mcp_session

LLAMA_8B, LLAMA_70B = "meta-llama/Llama-3.1-8B", "meta-llama/Llama-3.1-70B"
SMALL = {"model_type": "llama", "hidden_size": 1792, "num_hidden_layers": 8, "num_attention_heads": 28}
SMALL |= {"num_key_value_heads": 4, "intermediate_size": 4096, "vocab_size": 32000, "max_position_embeddings": 4096}


@pytest.fixture
def machines(place):
    shapes = {"t4": ("T4", 1, 0.3), "l4": ("L4", 1, 0.5), "a40s": ("A40", 4, 1.8), "h100": ("H100 SXM", 1, 2.5)}
    shapes |= {"two": ("H100 SXM", 2, 5), "eight": ("H100 SXM", 8, 20), "amd": ("MI300X", 1, 3)}
    offers = [listing(name, gpu, gpu_count=n, price=price, disk_price=0.1) for name, (gpu, n, price) in shapes.items()]
    place.publish(now(), offers)
    return place.catalog()


@pytest.fixture
def hub(serve, monkeypatch):
    def answer(request):
        if request.url.path.startswith("/acme/moved"):
            return httpx.Response(307, headers={"location": f"{elsewhere.url}/other.example/config.json"})
        if request.url.path.startswith("/acme/gated") and "authorization" not in request.headers:
            return httpx.Response(401, headers={"x-error-code": "GatedRepo"})
        is_there = request.url.path.endswith("/config.json") and "missing" not in request.url.path
        return httpx.Response(200, json=SMALL) if is_there else httpx.Response(404)

    elsewhere, server = serve(answer), serve(answer)
    server.elsewhere = elsewhere
    monkeypatch.setenv("HF_ENDPOINT", f"{server.url}/hub.example")
    return server


def names(offers):
    return [offer.instance_name for offer in offers]


def test_the_first_row_is_the_cheapest_machine_that_fits(machines):
    first = machines.plan(model=LLAMA_8B, hours=730)[0]
    # 8.03 billion parameters of 2 bytes, and 8,192 tokens of 128 KiB.
    assert (first.instance_name, first.fit["weights"], first.fit["cache"]) == ("l4", 14.96, 1)
    assert first.total == pytest.approx(0.5 * 730 + 0.1 * 56)  # The disk holds the weights and the image.


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_servers_caller_is_not_told_to_give_a_file(machines, serve, monkeypatch, offline):
    monkeypatch.setenv("HF_ENDPOINT", serve(lambda request: httpx.Response(500)).url + "/hub.example")
    monkeypatch.setenv("HF_HUB_OFFLINE", offline)
    with pytest.raises(CatalogError, match="give the path of its config"):
        machines.query(model="acme/new")
    with pytest.raises(CatalogError, match="a well-known model of the same shape"):
        machines.query(model=PublicModelId("acme/new"))


def test_a_tight_machine_is_counted_and_is_added_only_on_request(machines):
    asked = {"model": LLAMA_70B, "context": "16k"}
    assert "two" not in names(machines.query(**asked)) and "two" in names(machines.query(**asked, tight=True))
    assert any(note.startswith("--tight adds 1 offer") for note in machines.query(**asked).notes())


def test_a_model_that_no_machine_holds_gets_a_number_of_nodes(machines):
    offers = machines.query(model="meta-llama/Llama-3.1-405B")
    assert not offers and "2 nodes of 8x H100" in " ".join(offers.notes())
    assert names(machines.plan(model="meta-llama/Llama-3.1-405B", hours=1, nodes=2)) == ["eight"]


def test_the_price_of_a_request_favours_a_machine_with_room(machines):
    assert names(machines.query(model=LLAMA_8B, sort="price-per-request"))[:2] == ["a40s", "amd"]


def test_several_gpus_that_hold_only_the_weights_are_no_fit_for_a_full_fine_tune(machines):
    assert "a40s" not in names(machines.query(model=LLAMA_70B, task="finetune", tight=True))


def test_the_split_divides_the_heads(machines, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMALL))
    assert machines.query(model=tmp_path, instance="eight")[0].fit["gpus"] == 4


def test_an_unknown_architecture_is_refused_by_name(machines, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMALL | {"model_type": "mamba"}))
    with pytest.raises(UsageError, match='"mamba" cannot be sized'):
        machines.query(model=tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_launches_vllm_with_the_assumed_context(samples, target):
    provider = {"dstack": "lambdalabs", "skypilot": "lambdalabs"}.get(target, target)
    offers = samples.catalog().plan(model=LLAMA_8B, hours=1, provider=provider if TARGETS[target].rents else "runpod")
    text = render(offers[0], target, model=LLAMA_8B, context="4k")
    for word in ("vllm/vllm-openai:v", LLAMA_8B, "--max-model-len", "4096", "8000"):
        assert word in text
    assert "HF_TOKEN" in text or target == "apptainer"  # Apptainer passes on the shell's variables.


def test_a_launch_has_the_vendors_image_and_the_split(machines):
    amd, eight = (machines.query(instance=name)[0] for name in ("amd", "eight"))
    assert "vllm-openai-rocm" in render(amd, "docker", model=LLAMA_70B)
    words = shlex.split(render(eight, "docker", model=LLAMA_70B).replace("\\\n", ""))
    assert words[words.index("--tensor-parallel-size") + 1] == "8"


@pytest.mark.parametrize(("key", "starts"), [("", False), ("made-up", True)])
def test_vllm_starts_only_with_an_api_key(machines, tmp_path, key, starts):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "vllm").chmod(0o755)
    words = shlex.split(render(machines.query(instance="eight")[0], "docker", model=LLAMA_70B).replace("\\\n", ""))
    entrypoint, _, *arguments = words[words.index("--entrypoint") + 1 :]
    environment = {"PATH": str(tmp_path), "VLLM_API_KEY": key}
    done = subprocess.run([entrypoint, *arguments], env=environment, capture_output=True, text=True)
    assert (done.returncode == 0, done.stdout.startswith(f"serve {LLAMA_70B} --tensor")) == (starts, starts)


def test_a_launch_that_cannot_start_is_refused(machines, place):
    with pytest.raises(UsageError, match="does not fit"):
        render(machines.query(instance="l4")[0], "docker", model=LLAMA_70B)
    place.publish(now(), [listing("old", cuda_version="12.8")], "other")
    with pytest.raises(UsageError, match="needs CUDA 13"):
        render(place.offers()["old"], "docker", model=LLAMA_8B)


def test_a_config_is_fetched_once_and_then_serves_offline(machines, hub, monkeypatch):
    assert names(machines.query(model="acme/small"))[0] == "t4"
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert machines.query(model="acme/small")
    assert "HF_HUB_OFFLINE" in catalog("query", "--model", "acme/other", status=1).stderr
    assert [request.url.path.split("/")[-1] for request in hub.requests] == ["config.json", "hf_quant_config.json"]


@pytest.mark.parametrize(("model", "way_out"), [("acme/gated", "set HF_TOKEN"), ("acme/missing", "Check its name")])
def test_a_model_that_cannot_be_read_gets_the_way_out(machines, hub, model, way_out):
    assert way_out in catalog("query", "--model", model, status=1).stderr


def test_a_redirect_to_another_host_is_not_followed(machines, hub):
    with pytest.raises(CatalogError, match="answered 307"):
        machines.query(model="acme/moved")
    assert hub.elsewhere.requests == []


@pytest.fixture
def answers(machines, place):
    return Answers(partial(Catalog, place.url, refresh=None, reports=False))


def test_the_server_uses_no_token_and_reads_no_file_for_a_caller(machines, answers, hub, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    assert machines.query(model="acme/gated")
    (tmp_path / "config.json").write_text(json.dumps(SMALL))
    client = TestClient(make_app(answers, Monitor(answers), None), "http://localhost")
    assert "uses no token" in client.get("/v1/offers?model=acme/gated").json()["error"]
    assert client.get("/v1/offers", params={"model": str(tmp_path)}).status_code == 400
    assert client.get(f"/v1/plan?model={LLAMA_8B}&hours=1").json()["best"]["instance_name"] == "l4"


def test_an_agent_gets_from_a_model_to_its_launch(machines, answers):
    first = machines.plan(model=LLAMA_8B, hours=1)[0].id
    calls = (
        ("plan_job", {"model": LLAMA_8B, "hours": 1}),
        ("render_launch", {"id": first, "model": LLAMA_8B, "target": "docker"}),
    )
    _, [plan, launch] = mcp_session(make_server(answers), *calls)
    assert plan.structured_content["quotes"][0]["id"] == first and "vllm" in launch.structured_content["settings"]


@pytest.mark.parametrize(("gpus", "shown"), [(4, False), (3, True)])
def test_the_table_says_how_many_gpus_a_model_uses_only_if_some_stay_idle(place, gpus, shown):
    place.publish(now(), [listing("machine", "H100 SXM", gpu_count=gpus, price=3 * gpus)])
    table = catalog("query", "--model", "Qwen/Qwen3-32B", "--store", place.store.url).output
    assert "MEMORY" in table
    assert ("USES" in table) is shown
