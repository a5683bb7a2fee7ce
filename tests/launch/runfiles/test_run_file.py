import pytest

from gpuhunt_catalog import read_run_file
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json


@pytest.fixture
def task(tmp_path):
    def write(text):
        (path := tmp_path / "task.dstack.yml").write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "type: task\ncommands: [train]\nresources: {gpu: H100}\nvolumes: [{name: my-volume, path: /my_data}]",
            "ro ro8",
        ),
        ("volumes: ['my-volume:/data', '/scratch:/scratch', {instance_path: /a, path: /b}]", "cpu ro ro8"),
        ("volumes: [{name: [my-volume, north], path: /data}]\nresources: {gpu: 8}", "no8 ro8"),
        ("regions: [NO]", "no8"),
        ("resources:\n  gpu: 4090", "se"),
        ("resources:\n  gpu: 8:80GB", "no8 ro8"),
        ("\ufeffresources:\r\n  gpu: {vendor: nvidia, name: [H100, L4], count: {max: 1}, memory: ..40}\r\n", "small"),
        ("resources: {gpu: {total_memory: 640GB.., compute_capability: 9.0}}\nregions: EU-RO-1", "ro8"),
        ("backends: [aws, kubernetes]\nresources: {cpu: {count: 8..}, memory: 64GB.., disk: {size: 200GB}}", "large"),
        ("backends: [aws]\nspot_policy: spot", "spot"),
        ("backends: [aws]\nspot_policy: auto\nresources: {shm_size: 16GB}", "large spot"),
        ("max_price: 2.1\nresources: {gpu: H100}", "bare large ram"),
        ("data_center_id: EU-SE-1\ntemplate_id: abc", "se"),
        ("network_volume_id: vol456", "no8"),
        ("network_volume_id: other\ndata_center_id: US-TX-1", "amd"),
        ("base: &base {gpu: MI300X}\nresources: {<<: *base}", "amd"),
    ],
)
def test_a_run_file_selects_what_its_author_meant(found, task, text, names):
    assert found("-f", task(text)) == names


def test_options_override_the_file_and_the_library_reads_it_too(found, task, place, fleet):
    path = task("regions: [NO]\nresources: {gpu: 8xH100}")
    assert found("-f", path, "--region", "ro") == "ro8"
    assert [offer.id for offer in place.catalog().query(**read_run_file(path).filters)] == [fleet["no8"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("resources: {memory: lots}", 'resources.memory: "lots" is not a valid range'),
        ("resources: {gpu: H10O}", 'resources.gpu: No GPU is called "H10O"'),
        ("resources: {gpuu: H100}", 'resources: unknown key "gpuu". Did you mean gpu?'),
        ("resources: H100", "resources: keys are expected"),
        ("regions: [eurpoe]", "regions: No country"),
        ("backends: [runpd]", "backends: No provider"),
        ("spot_policy: sometimes", "spot_policy:"),
        ("max_price: [1]", "max_price: one value is expected"),
        ("volumes: [my-volume]", "volumes[0]:"),
        ("network_volume_id: other", "network_volume_id: where is other?"),
        ("network_volume_id: vol123\ndata_center_id: EUR-NO-1", "is registered in EU-RO-1"),
        ("regions: [a]\nregions: [b]", "line 2: regions is given twice"),
        ("resources:\n\tgpu: 1", "line 2"),
        ("- a", "is not a run configuration"),
        ("x: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_value_is_named_with_its_key(fleet, task, text, message):
    assert message in catalog("query", "-f", task(text), status=2).stderr


def test_a_key_that_bears_on_placement_is_applied_or_warned_of(found, task):
    path = task(
        "region: NO\ngpu: H100\ninstance_types: [p5.4xlarge]\nfleets: [a]\nreservation: b\nprivileged: true\nfoo: 1"
    )
    assert found("-f", path) == "large"
    assert [note.partition(": ")[2] for note in read_run_file(path).notes] == [
        "region is ignored. It would be read as regions.",
        "gpu is ignored. It would be read under resources.",
        "foo is ignored, because it is not a known key.",
        "reservation, fleets are not applied in choosing offers.",
        "docker, privileged and a host's path need a whole machine (query --machine-kind vm,bare_metal).",
    ]


def test_gpu_overrides_all_of_the_files_gpu(found, task):
    assert found("-f", task("resources: {gpu: {name: H100, total_memory: 640GB..}}"), "--gpu", "4090") == "se"


def test_a_region_that_the_store_lacks_only_warns_beside_a_known_one(found, task):
    path = task("regions: [us-east1-a, eu-se-1]")
    assert (found("-f", path), 'is called "us-east1-a"' in catalog("query", "-f", path).stderr) == ("se", True)


def test_a_file_copied_with_no_break_spaces_reads_the_same(task):
    text = "resources: {gpu: H100:8}\nregions:\n  - EU-RO-1 # Romania\n"
    filters = read_run_file(task(text.replace(" ", "\xa0"))).filters
    assert filters == {"gpu": "H100:8", "region": ["EU-RO-1"], "spot": False}


@pytest.mark.parametrize(
    ("key", "meant"), [("max-price", "max_price"), ("Spot-Policy", "spot_policy"), ("regoins", "regions")]
)
def test_a_misspelled_key_is_pointed_out_and_dstacks_own_are_not(task, key, meant):
    [note] = read_run_file(task(f"{key}: 1\nmax_duration: 1h\nretry: true\nrepos: [.]\nimage: a")).notes
    assert note.endswith(f"{key} is ignored. It would be read as {meant}.")


NO_JOBS = {
    "a Kubernetes manifest": "apiVersion: v1\nkind: Pod\n---\napiVersion: v1\nkind: Service",
    "a Compose file": "services:\n  web: {image: a}",
    "catalog volume register -f": "type: volume\nbackend: aws\nregion: x",
    "describes a gateway": "type: gateway\nbackend: aws",
    "a fleet of your own hosts": "type: fleet\nssh_config: {hosts: [a]}",
    "Did you mean task?": "type: tsak",
    "has no key such as": "name: checks\non: push\njobs: {}",
    "is not a run configuration": "image: python\ntest: {script: [pytest]}",
    "a pipeline of 2 jobs. Pick one with --group: a, 2": "name: a\nrun: b\n---\nrun: c",
}


@pytest.mark.parametrize("message", NO_JOBS)
def test_a_file_that_is_no_job_is_refused_by_name(fleet, task, message):
    for command in (["query"], ["render", fleet["ro"], "--for", "dstack"]):
        assert message in catalog(*command, "-f", task(NO_JOBS[message]), status=2).stderr


def sdl(*gpus, storage="{size: 50Gi}"):
    names = [f"s{number}" for number in range(len(gpus))]
    resources = "{resources: {cpu: {units: 16000m}, memory: {size: 130G}, storage: %s, gpu: %s}}"
    return "\n".join(
        [
            "services:",
            *(f"  {name}: {{image: a}}" for name in names),
            "profiles:\n  compute:",
            *(f"    {name}: {resources % (storage, gpu)}" for name, gpu in zip(names, gpus, strict=True)),
            "deployment:",
            *(f"  {name}: {{any: {{profile: {name}, count: 2}}}}" for name in names),
        ]
    )


EIGHT = "{units: 8, attributes: {vendor: {nvidia: [{model: h100, ram: 80Gi, interface: sxm}, {model: b200}]}}}"
AMD = "{units: 1, attributes: {vendor: {amd: }}}"
GROUPS = "type: task\nimage: a\ngroups:\n- {name: head, resources: {gpu: %s}}\n- {nodes: 3, resources: {gpu: 'H100:8'}}"


@pytest.mark.parametrize(
    ("text", "names", "nodes"),
    [
        ("resources: {accelerators: H100, infra: runpod/RO}", "ro", 1),
        ("num_nodes: 4\nresources: {accelerators: {H100: 8}, cloud: runpod, zone: EUR-NO-1}", "no8", 4),
        ("resources: {accelerators: {L4:1, MI300X:1}}", "amd small", 1),
        ("resources: {accelerators: '80GB+:8'}", "no8 ro8", 1),
        ("run: echo", "cpu", 1),
        ("resources: {gpus: L4}", "small", 1),
        ("workdir: .\nresources: {gpu: L4}", "small", 1),
        ("resources: {instance_type: p5.4xlarge, use_spot: true, infra: aws/eu-west-1/eu-west-1c}", "spot", 1),
        ("resources: {accelerators: H100, cpus: 16, memory: 8x, max_hourly_cost: 2.02}", "large", 1),
        (
            "resources:\n  accelerators: H100\n  any_of:\n  - {infra: aws, use_spot: true}\n"
            "  - {infra: runpod, accelerators: RTX4090}\n  - {infra: k8s/mine}",
            "se spot",
            1,
        ),
        (sdl(EIGHT), "no8 ro8", 2),
        (sdl("{units: 0}", AMD), "amd", 2),
        (sdl("{units: 1}", storage="[{size: 9Gi}, {size: 130Gi, attributes: {class: ram}}]"), "large ram", 2),
        (GROUPS % "'H100:8'", "no8 ro8", 4),
        ("type: service\nimage: a\nreplicas: [{count: 2..4, resources: {gpu: L4}}]", "small", 2),
        ("type: service\nimage: a\nreplicas: 0..3\nresources: {gpu: L4}", "small", 1),
        ("type: task\nresources: {gpu: 100GB..}", "", 1),
        ("type: task\ndocker: true\nresources: {gpu: 100GB..}", "amd", 1),
        ("type: task\nnodes: 3\nresources: {gpu: MI300X, cpu: 'x86:8..'}", "amd", 3),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_each_tools_file_is_read_as_that_tool_reads_it(found, task, text, names, nodes):
    path = task(text)
    run = read_run_file(path)
    is_service = "services:" in text or "type: service" in text
    assert (found("-f", path), run.nodes, run.replicas) == (names, *((1, nodes) if is_service else (nodes, 1)))
    assert (f"asks for {nodes} machines" in catalog("query", "-f", path).stderr) == (nodes > 1)


def test_to_skypilot_a_bare_a100_is_the_smaller_one(place, task):
    place.publish(0, [listing("small", "A100 40GB"), listing("large", "A100 80GB")])
    for name, instance in (("A100", "small"), ("A100-80GB", "large")):
        offers = catalog_json("query", "-f", task(f"resources: {{accelerators: {name}}}"))
        assert [offer["instance_name"] for offer in offers] == [instance]


def test_what_a_task_or_an_sdl_asks_and_is_not_applied_is_named(task):
    notes = read_run_file(task("resources: {disk_tier: best, ordered: [{}]}")).notes
    notes += read_run_file(task(sdl("{}", AMD, storage="[{name: d, size: 1Ti, attributes: {persistent: true}}]"))).notes
    for text in ("resources.disk_tier is", "order of", "volume d is", "left out: s0"):
        assert text in " ".join(notes)


@pytest.mark.parametrize(
    ("text", "named", "pick"),
    [(GROUPS % "amd", "head (gpu amd); 1 (gpu H100:8)", "head"), (sdl(EIGHT, AMD), "s1 (gpu amd:1", "s1")],
    ids=["dstack", "akash"],
)
def test_groups_that_differ_are_named_and_one_can_be_picked(found, task, text, named, pick):
    assert named in catalog("query", "-f", task(text), status=2).stderr
    assert found("-f", task(text), "--group", pick) == "amd"
    assert 'called "other"' in catalog("query", "-f", task(text), "--group", "other", status=2).stderr


def test_an_option_overrides_each_alternative(found, task):
    assert (
        found("-f", task("resources: {any_of: [{infra: aws}, {infra: akash, accelerators: L4}]}"), "--gpu", "H100")
        == "bare large ram"
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("backends: [vastai]\nregions: [se-sweden]", ["vastai SE"]),
        ("regions: [us-newyork]", ["vastai US"]),
        ("backends: [oci]\nregions: [uk-london-1]", ["oci None"]),
        ("backends: [oci, aws]\nregions: [uk-london-1, us-east-1]", ["aws us-east-1", "oci None"]),
        ("regions: [us-east-1]", ["aws us-east-1"]),
    ],
)
def test_dstacks_own_names_for_places_are_understood(place, task, text, names):
    for provider, regions in (("vastai", ["SE", "US"]), ("oci", [None]), ("aws", ["us-east-1", "us-west-2"])):
        place.publish(
            0, [listing(region=region, country=region and region[:2].upper()) for region in regions], provider
        )
    assert sorted(f"{o['provider']} {o['region']}" for o in catalog_json("query", "-f", task(text))) == names


def test_dstacks_volume_file_is_registered(found, task):
    path = task("type: volume\nname: weights\nbackend: runpod\nregion: EUR-NO-1\nsize: 1TB")
    catalog("volume", "register", "-f", path, "--volume-id", "v9")
    assert (found("--volume", "weights"), catalog_json("volume", "list")[-1]["volume_id"]) == ("no8", "v9")
    assert "not a dstack volume file" in catalog("volume", "register", "-f", task("type: task"), status=2).stderr


def test_an_sdls_disk_is_all_of_its_volumes_that_do_not_persist(task):
    assert (
        read_run_file(task(sdl(AMD, storage="[{size: 100Gi}, {name: b, size: 512Mi}]"))).filters["disk"] == "100.5GB.."
    )
