"""The custom resources of other projects: their real CRDs where MUSTER_DATA_DIR has them, else minimal ones."""

import os
from pathlib import Path
from typing import NamedTuple

from api import PODS, eventually, plural_of
from control_plane import ROOT, run
from objects import named

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ANY_OBJECT = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def await_served(admin, group, version, plural):
    def served():
        assert admin.exists(f"/apis/{group}/{version}")
        assert plural in [each["name"] for each in admin.get(f"/apis/{group}/{version}")["resources"]]
        assert admin.exists(f"/apis/{group}/{version}/{plural}")

    eventually(served)


def install_crd(admin, group, kind, versions, status=None, scope="Namespaced"):
    """With a schema for its `status`, that is a subresource. Does nothing if the CRD exists."""
    plural = plural_of(kind)
    if admin.exists(f"{CRDS}/{plural}.{group}"):
        return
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
    admin.create(named("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec))
    for version in versions:
        await_served(admin, group, version, plural)


def kubectl_create(launch, api, manifest):
    kubectl = (launch.control_plane.assets / "kubectl", "--kubeconfig", launch.kubeconfig(api))
    run(*kubectl, "create", "--validate=false", "-f", manifest, env={"HOME": str(launch.folder)})


def create_example(launch, api, name):
    """Returns its pods."""
    kubectl_create(launch, api, ROOT / f"examples/{name}.yaml")
    return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in api.items(PODS)]


class PodGroupApi(NamedTuple):
    name: str
    group: str
    version: str

    def install(self, launch):
        admin = launch.control_plane.admin
        folder = os.environ.get("MUSTER_DATA_DIR")
        real = Path(folder or "", "crds", f"{self.name}-podgroup.yaml")
        if folder and real.exists() and not admin.exists(f"{CRDS}/podgroups.{self.group}"):
            kubectl_create(launch, admin, real.resolve())
            await_served(admin, self.group, self.version, "podgroups")
        install_crd(admin, self.group, "PodGroup", [self.version])

    def uninstall(self, admin):
        """Its objects go too."""
        path = f"{CRDS}/podgroups.{self.group}"
        if admin.exists(path):
            admin.delete(path)

        def gone():
            assert not admin.exists(path)

        eventually(gone)

    def clear(self, admin):
        collection = f"/apis/{self.group}/{self.version}/namespaces/default/podgroups"
        if admin.exists(collection):
            admin.delete(collection)

    def pod_group(self, name, **spec):
        return named(f"{self.group}/{self.version}", "PodGroup", name, "default", spec=spec)


COSCHEDULING = PodGroupApi("coscheduling", "scheduling.x-k8s.io", "v1alpha1")
VOLCANO = PodGroupApi("volcano", "scheduling.volcano.sh", "v1beta1")
KAI = PodGroupApi("kai", "scheduling.run.ai", "v2alpha2")
