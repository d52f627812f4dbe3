"""Other projects' custom resources: their real CRDs where MUSTER_DATA_DIR has them, else minimal ones."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import yaml

from api import PODS, collection_of, eventually, plural_of
from control_plane import ROOT
from objects import named

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ANY_OBJECT = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def await_served(admin, group, version, plural):
    def served():
        assert admin.exists(f"/apis/{group}/{version}")
        assert plural in [each["name"] for each in admin.get(f"/apis/{group}/{version}")["resources"]]
        assert admin.exists(f"/apis/{group}/{version}/{plural}")

    eventually(served)


@functools.cache
def real_crds():
    folder = os.environ.get("MUSTER_DATA_DIR")
    files = Path(folder, "crds").glob("*.yaml") if folder else []
    return {crd["metadata"]["name"]: crd for file in files for crd in objects_in(file)}


def objects_in(file):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [each for each in yaml.load_all(file.read_text(), loader) if each]


def minimal_crd(group, kind, plural, versions, status, scope):
    schema = {"type": "object", "properties": {"spec": ANY_OBJECT, "status": status or ANY_OBJECT}}
    common = {"served": True, "schema": {"openAPIV3Schema": schema}}
    if status:
        common["subresources"] = {"status": {}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": name, "storage": name == versions[0], **common} for name in versions],
    }
    crd = named("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)
    if group.endswith(".k8s.io"):
        crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a test's stand-in"}
    return crd


def install_crd(admin, group, kind, versions, status=None, scope="Namespaced"):
    """With a schema for its `status`, that is a subresource. Does nothing if the CRD exists."""
    plural = plural_of(kind)
    if admin.exists(f"{CRDS}/{plural}.{group}"):
        return
    admin.create(
        real_crds().get(f"{plural}.{group}") or minimal_crd(group, kind, plural, versions, status, scope)
    )
    for version in versions:
        await_served(admin, group, version, plural)


def remove_crd(admin, group, kind):
    """Its objects go too."""
    path = f"{CRDS}/{plural_of(kind)}.{group}"
    if admin.exists(path):
        admin.delete(path)

    def gone():
        assert not admin.exists(path)

    eventually(gone)


def create_example(api, name):
    """Returns its pods. A field that the schema lacks is an error."""
    for each in objects_in(ROOT / f"examples/{name}.yaml"):
        each["metadata"]["namespace"] = "default"
        api.request("POST", f"{collection_of(each)}?fieldValidation=Strict", each)
    return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in api.items(PODS)]


class PodGroupApi(NamedTuple):
    name: str
    group: str
    version: str

    def install(self, admin):
        install_crd(admin, self.group, "PodGroup", [self.version])

    def uninstall(self, admin):
        remove_crd(admin, self.group, "PodGroup")

    def clear(self, admin):
        collection = f"/apis/{self.group}/{self.version}/namespaces/default/podgroups"
        if admin.exists(collection):
            admin.delete(collection)

    def pod_group(self, name, **spec):
        return named(f"{self.group}/{self.version}", "PodGroup", name, "default", spec=spec)


COSCHEDULING = PodGroupApi("coscheduling", "scheduling.x-k8s.io", "v1alpha1")
VOLCANO = PodGroupApi("volcano", "scheduling.volcano.sh", "v1beta1")
KAI = PodGroupApi("kai", "scheduling.run.ai", "v2alpha2")
