"""What manifests/ renders to, and the programs that check it."""

import subprocess

import pytest
import yaml

from control_plane import ROOT, run

MANIFESTS = ROOT / "manifests"


def tool(name):
    """Skips the test if there is no way to get the program."""
    found = subprocess.run([ROOT / "scripts/test-tool.sh", name], capture_output=True, text=True)
    if found.returncode != 0:
        pytest.skip(found.stderr.strip().splitlines()[-1])
    return found.stdout.strip()


def by_kind_and_name(text):
    objects = [each for each in yaml.safe_load_all(text) if each]
    indexed = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    assert len(indexed) == len(objects)
    return indexed


def kustomized(control_plane, folder=MANIFESTS):
    return by_kind_and_name(run(control_plane.assets / "kubectl", "kustomize", folder))


def pod_spec(objects, name="muster"):
    return objects["Deployment", name]["spec"]["template"]["spec"]


def arguments_outside_a_pod(objects, folder, name="muster"):
    """The Deployment's arguments, with its ConfigMap written to `folder` in place of the mount."""
    spec = pod_spec(objects, name)
    (container,), (volume,) = spec["containers"], spec["volumes"]
    (mount,) = container["volumeMounts"]
    assert mount["name"] == volume["name"]
    folder.mkdir()
    for file, text in objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
        (folder / file).write_text(text)
    return [argument.replace(mount["mountPath"], str(folder)) for argument in container["args"]]
