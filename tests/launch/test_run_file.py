import pytest

from gpuhunt_catalog import read_run_file
from tests.support.programs import catalog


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
        ("resources: {memory: lots}", 'resources.memory: "lots" is no range'),
        ("resources: {gpu: H10O}", 'resources.gpu: No GPU is called "H10O"'),
        ("resources: {gpus: H100}", 'resources: unknown key "gpus". Did you mean gpu?'),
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
        ("- a", "is no run configuration"),
        ("x: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_value_is_named_with_its_key(fleet, task, text, message):
    assert message in catalog("query", "-f", task(text), status=2).stderr


def test_a_placement_key_that_is_not_applied_is_warned_of(fleet, task):
    said = catalog("query", "-f", task("region: NO\ngpu: H100\ninstance_types: [x]\nenv: [A=1]")).stderr
    assert [
        word for word in ("region is ignored", "gpu is ignored", "instance_types is not", "env") if word in said
    ] == [*("region is ignored", "gpu is ignored", "instance_types is not")]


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
    [note] = read_run_file(task(f"{key}: 1\nmax_duration: 1h\nretry: true\nrepos: [.]\nreservation: a")).notes
    assert note.endswith(f"{key} is ignored. It would be read as {meant}.")
