"""A job's commands, variables and ports reach every target that can hold them, from every kind of file."""

import json
import os
import shlex
import subprocess
from itertools import pairwise

import pytest
import yaml

from tests.support.programs import catalog

GREETING = 'it\'s $(not run), "nor" $$'
SCRIPT = 'echo "$GREETING|$TOKEN|$(echo run)"'
FILES = {
    "dstack.yml": yaml.safe_dump(
        {
            "type": "task",
            "image": "example/trainer",
            "commands": ["true # a remark", "true &", SCRIPT],
            "env": [f"GREETING={GREETING}", "TOKEN"],
            "ports": [8000],
            "resources": {"gpu": 1},
        }
    ),
    "sky.yaml": yaml.safe_dump(
        {
            "resources": {"accelerators": "H100", "image_id": "docker:example/trainer", "ports": 8000},
            "setup": "TOKEN=changed",
            "run": SCRIPT,
            "envs": {"GREETING": GREETING},
            "secrets": {"TOKEN": None},
        }
    ),
    "sdl.yaml": yaml.safe_dump(
        {
            "services": {
                "train": {
                    "image": "example/trainer",
                    "command": ["sh", "-c"],
                    "args": [SCRIPT],
                    "env": [f"GREETING={GREETING}", "TOKEN"],
                    "expose": [{"port": 8000, "to": [{"global": True}]}, {"port": 9, "to": [{"service": "db"}]}],
                }
            },
            "profiles": {"compute": {"p": {"resources": {"gpu": {"units": 1}}}}},
            "deployment": {"train": {"here": {"profile": "p", "count": 1}}},
        }
    ),
}


def variables(entries):
    return {name: value if equals else None for name, equals, value in (entry.partition("=") for entry in entries)}


def of_runpod(text):
    body = json.loads(text)
    assert body["env"].pop("TOKEN") == "{{ RUNPOD_SECRET_TOKEN }}"
    return body["entrypoint"] + body["cmd"], body["env"], body["ports"] == ["8000/http"]


def of_docker(text):
    words = shlex.split(text)
    options = list(pairwise(words))
    env = variables(value for name, value in options if name == "--env")
    assert env.pop("TOKEN") is None
    command = [dict(options)["--entrypoint"], *words[words.index("example/trainer") + 1 :]]
    return command, env, dict(options)["--publish"] == "8000:8000"


def of_apptainer(text):
    words = shlex.split(text)
    env = variables(word.removeprefix("APPTAINERENV_") for word in words[1 : words.index("apptainer")])
    return words[words.index("docker://example/trainer") + 1 :], env, {"exec", "--no-eval"} <= set(words)


def of_kubernetes(text):
    def expanded(value):
        assert "$(" not in value.replace("$$", "")
        return value.replace("$$", "$")

    [container] = yaml.safe_load(text)["spec"]["containers"]
    env = {entry["name"]: entry for entry in container["env"]}
    assert env.pop("TOKEN")["valueFrom"]["secretKeyRef"]["key"] == "TOKEN"
    command = list(map(expanded, container["command"] + container["args"]))
    return command, {"GREETING": expanded(env["GREETING"]["value"])}, container["ports"] == [{"containerPort": 8000}]


def of_akash(text):
    service = yaml.safe_load(text)["services"]["app"]
    env = variables(service["env"])
    assert env.pop("TOKEN") == ""
    return service["command"] + service["args"], env, [entry["port"] for entry in service["expose"]] == [8000]


def of_dstack(text):
    run = yaml.safe_load(text)
    env = variables(run["env"])
    assert env.pop("TOKEN") is None
    return ["sh", "-c", "\n".join(run["commands"])], env, run["ports"] == [8000]


def of_skypilot(text):
    task = yaml.safe_load(text)
    assert task["secrets"] == {"TOKEN": None}
    return ["bash", "-c", task["run"]], task["envs"], task["resources"]["ports"] == [8000]


READERS = {
    "runpod": of_runpod,
    "docker": of_docker,
    "podman": of_docker,
    "apptainer": of_apptainer,
    "kubernetes": of_kubernetes,
    "akash": of_akash,
    "dstack": of_dstack,
    "skypilot": of_skypilot,
}


@pytest.mark.parametrize("name", FILES)
def test_the_job_runs_the_same_on_every_target_and_no_value_comes_from_the_environment(
    fleet, tmp_path, monkeypatch, name
):
    (path := tmp_path / name).write_text(FILES[name])
    monkeypatch.setenv("TOKEN", "of-this-shell")
    for target, read in READERS.items():
        result = catalog("render", fleet["ram" if target == "akash" else "ro"], "--for", target, "-f", path)
        assert "of-this-shell" not in result.output
        command, env, has_the_port = read(result.stdout)
        done = subprocess.run(
            command, env={"PATH": os.environ["PATH"], "TOKEN": "given", **env}, capture_output=True, text=True
        )
        assert (target, done.stdout, has_the_port) == (target, f"{GREETING}|given|run\n", True)


@pytest.mark.parametrize("text", ["commands: ['false', 'true; echo ran']", "setup: 'false'\nrun: echo ran"])
def test_a_step_that_fails_stops_the_job(fleet, tmp_path, text):
    (path := tmp_path / "t.yml").write_text(text)
    body = json.loads(catalog("render", fleet["ro"], "--for", "runpod", "--image", "a", "-f", path).stdout)
    done = subprocess.run(body["entrypoint"] + body["cmd"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")


def test_what_only_the_files_own_tool_can_do_is_named(fleet, tmp_path):
    (path := tmp_path / "t.yml").write_text(
        "type: task\nimage: a\nnodes: 4\nrepos: [.]\nmax_duration: 1h\nenv: ['KEY=${{ secrets.key }}']\n"
        "commands: ['torchrun --node-rank $DSTACK_NODE_RANK']"
    )
    result = catalog("render", fleet["ro"], "--for", "docker", "-f", path)
    assert "--env KEY " in result.stdout
    for text in (
        "not carried to docker: repos, max_duration, the value of KEY.",
        "the job has 4 machines, and this launches one",
        "use DSTACK_NODE_RANK",
    ):
        assert text in result.stderr
    assert catalog("render", fleet["large"], "--for", "dstack", "-f", path).stdout.count("repos") == 1
    assert "several nodes on runpod" in catalog("render", fleet["ro"], "--for", "skypilot", "-f", path, status=2).stderr


def test_a_job_written_for_dstacks_own_image_keeps_its_shell_and_takes_another_image(fleet, tmp_path):
    (path := tmp_path / "t.yml").write_text(
        "type: task\npython: '3.12'\ncommands: [source env]\nvolumes: [{instance_path: /a, path: /b, optional: true}]"
    )
    command = "render", fleet["large"], "-f", path, "--image", "a", "--for"
    assert "--entrypoint /bin/bash" in catalog(*command, "docker").stdout
    result = catalog(*command, "dstack")
    run = yaml.safe_load(result.stdout)
    assert ("python" in run, run["volumes"][0]["optional"], "place of python" in result.stderr) == (False, True, True)
    path.write_text("type: fleet\nnodes: 1")
    assert "A fleet has no image" in catalog(*command, "dstack", status=2).stderr


@pytest.fixture
def with_options(fleet, tmp_path):
    """Renders a file for its own launcher on an AWS offer."""

    def run(text, *options, status=0):
        (path := tmp_path / "t.yml").write_text(text)
        target = "dstack" if "type:" in text else "skypilot"
        result = catalog("render", fleet["large"], "--for", target, "-f", path, *options, status=status)
        return result.stderr if status else yaml.safe_load(result.stdout)

    return run


def test_options_add_to_a_skypilot_task_which_keeps_its_setup_and_secrets(with_options):
    text = "setup: pip install x\nrun: train\nenvs: {A: 1}\nsecrets: {KEY: k}"
    task = with_options(text, "--env", "B=2", "--env", "TOKEN", "--", "python", "other.py")
    assert (task["setup"], task["run"]) == ("pip install x", "python other.py")
    assert (task["envs"], task["secrets"]) == ({"A": 1, "B": "2"}, {"KEY": "k", "TOKEN": None})
    assert with_options(text, "--port", 80)["run"] == "train"


def test_options_add_to_a_dstack_file_which_keeps_its_commands_and_secrets(with_options):
    text = "type: task\nnodes: 2\ncommands: [a, b]\nenv: ['KEY=${{ secrets.k }}']\nports: ['80:8000']"
    run = with_options(text, "--env", "B=2", "--port", 81, "--nodes", 1)
    assert (run["commands"], run["nodes"]) == (["a", "b"], 1)
    assert (run["env"], run["ports"]) == (["KEY=${{ secrets.k }}", "B=2"], ["80:8000", 81])
    assert with_options(text, "--", "python", "other.py")["commands"] == ["python other.py"]


def test_an_option_that_a_dstack_file_has_no_key_for_is_refused(with_options):
    assert "service takes no ports" in with_options("type: service\nimage: a\nport: 80", "--port", 81, status=2)
    assert "takes no commands" in with_options("type: dev-environment\nide: vscode", "--", "train", status=2)


def test_a_machine_image_of_another_alternative_does_not_bar_this_one(with_options):
    task = with_options("resources: {any_of: [{infra: gcp, image_id: projects/p/images/i}, {infra: aws}]}\nrun: a")
    assert (task["resources"]["infra"], "image_id" in task["resources"]) == ("aws/eu-west-1", False)
    assert "another cloud or region" in with_options("resources: {infra: aws/us-east-1, image_id: ami-1}", status=2)
