"""The images, Compose files and Kubernetes manifests, as far as they go without Docker."""

import json
import re
import subprocess

import pytest
import yaml

from facesift.worker.settings import Settings
from tests.pool import ROOT
from tests.services import need

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def output(program, *arguments):
    done = subprocess.run([need(program), *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def settings(environment):
    """Fails on a variable that is not a setting, or on a value that the worker would refuse."""
    values = {name.removeprefix("FACESIFT_").lower(): v for name, v in environment.items()}
    assert values.keys() <= Settings.model_fields.keys()
    return Settings(_env_file=None, **{name: value for name, value in values.items() if value})


def kustomized(overlay):
    built = yaml.safe_load_all(output("kustomize", "build", f"deploy/kubernetes/{overlay}"))
    return {resource["kind"]: resource for resource in built}


def test_the_image_gets_every_file_of_the_package_and_valid_settings():
    lines = re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.MULTILINE)
    copied = set(" ".join(lines).split())
    context = (ROOT / "deploy/Dockerfile.dockerignore").read_text()
    assert copied == set(re.findall(r"^!(.*)", context, re.MULTILINE))
    assert copied >= {marker.parent.name for marker in ROOT.glob("*/py.typed")}
    assert [name for name in copied if not (ROOT / name).exists()] == []
    assert settings(dict(re.findall(r"(FACESIFT_\w+)=(\S+)", DOCKERFILE))).http_port == 9464


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]])
def test_compose_publishes_on_loopback_only(files):
    arguments = [f"--file=deploy/{name}" for name in files]
    services = json.loads(output("docker-compose", *arguments, "config", "--format=json"))
    services, worker = services["services"], services["services"]["worker"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert f"AS {worker['build']['target']}\n" in DOCKERFILE
    configured = settings(worker["environment"])
    assert int(worker["stop_grace_period"].removesuffix("s")) > configured.drain_s


@pytest.mark.parametrize("overlay", ["cpu", "gpu", "shadow"])
def test_kubernetes_resources_agree(overlay):
    resources = kustomized(overlay)
    deployment, config = resources["Deployment"], resources["ConfigMap"]
    pod = deployment["spec"]["template"]["spec"]
    (worker,) = pod["containers"]
    assert worker["envFrom"][0]["configMapRef"]["name"] == config["metadata"]["name"]
    assert pod["terminationGracePeriodSeconds"] > settings(config["data"]).drain_s
    assert f"USER {pod['securityContext']['runAsUser']}:" in DOCKERFILE
    assert ("nvidia.com/gpu" in worker["resources"]["limits"]) == (overlay == "gpu")
    assert all(len(volume) == 2 for volume in pod["volumes"])
    assert resources["PodDisruptionBudget"]["spec"]["selector"] == deployment["spec"]["selector"]

    scaling = resources["ScaledObject"]["spec"]
    assert scaling["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert scaling["maxReplicaCount"] == settings(config["data"]).topic_partitions
    trigger = scaling["triggers"][0]["metadata"]
    assert all(trigger[key] in config["data"] for key in trigger if key.endswith("FromEnv"))


def test_a_shadow_pool_shares_only_the_jobs():
    pools = kustomized("cpu"), kustomized("shadow")
    serving, shadow = (settings(pool["ConfigMap"]["data"]) for pool in pools)
    assert serving.videos_topic == shadow.videos_topic
    for name in ("kafka_group", "verdicts_topic", "dead_letters_topic"):
        assert getattr(serving, name) != getattr(shadow, name)
    first, second = (pool["Deployment"]["spec"]["selector"]["matchLabels"] for pool in pools)
    assert first.keys() == second.keys() and first != second
