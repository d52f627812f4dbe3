"""The control plane that all tests share, with the accounts that Muster runs as and an audit log."""

import json
import subprocess
from pathlib import Path

import pytest

from api import Api, eventually
from objects import named

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "scripts/control-plane.sh"
RBAC = "rbac.authorization.k8s.io"
STAND_IN_GROUP = "workloads.muster.test"


def rule(group, resources, verbs):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


# All that Muster may do in any test, so that a call it should not need is noticed.
SCHEDULER_RULES = [
    rule("", "pods", "get list watch delete"),
    rule("", "nodes", "list watch"),
    rule("", "namespaces", "list watch"),
    rule("", "services", "list watch"),
    rule("", "replicationcontrollers", "list watch"),
    rule("apps", "replicasets", "list watch"),
    rule("apps", "statefulsets", "list watch"),
    rule("policy", "poddisruptionbudgets", "list watch"),
    rule("", "persistentvolumes persistentvolumeclaims", "list watch patch"),
    rule("storage.k8s.io", "storageclasses csidrivers csinodes", "list watch"),
    rule("storage.k8s.io", "csistoragecapacities volumeattachments", "list watch"),
    rule("kueue.x-k8s.io", "topologies", "list watch"),
    rule("resource.k8s.io", "deviceclasses resourceslices devicetaintrules", "list watch"),
    rule("resource.k8s.io", "resourceclaimtemplates", "list watch"),
    rule("resource.k8s.io", "resourceclaims", "list watch patch update create delete"),
    rule("resource.k8s.io", "resourceclaims/status resourceclaims/binding", "patch"),
    rule("", "pods/binding", "create"),
    rule("", "pods/status", "patch"),
    rule("events.k8s.io", "events", "create"),
    rule("coordination.k8s.io", "leases", "get create update"),
    rule("authentication.k8s.io", "tokenreviews", "create"),
    rule("authorization.k8s.io", "subjectaccessreviews", "create"),
    {**rule("", "configmaps", "get"), "resourceNames": ["extension-apiserver-authentication"]},
]
POD_GROUP_RULES = [
    rule("scheduling.k8s.io", "podgroups compositepodgroups workloads", "get list watch"),
    rule("scheduling.k8s.io", "podgroups/status compositepodgroups/status", "patch"),
    rule("scheduling.volcano.sh", "podgroups", "get list watch patch"),
    rule("scheduling.x-k8s.io", "podgroups", "get list watch"),
    rule("scheduling.run.ai", "podgroups", "get list watch"),
    rule("kueue.x-k8s.io", "workloads resourceflavors", "list watch"),
    rule("leaderworkerset.x-k8s.io", "leaderworkersets", "list watch"),
    rule("jobset.x-k8s.io", "jobsets", "list watch"),
    rule("kubeflow.org", "mpijobs", "list watch"),
    rule("sparkoperator.k8s.io", "sparkapplications", "list watch"),
    rule(STAND_IN_GROUP, "podgroups compositepodgroups workloads", "get list watch"),
    rule(STAND_IN_GROUP, "podgroups/status compositepodgroups/status", "get patch"),
]

# Records Muster's calls, under whatever name it authenticates, and nobody else's.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "userGroups": ["system:masters"]}, {"level": "Metadata"}],
}


def run(*command, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        self.ca_file = str(folder / "ca.crt")
        self.kubeconfig = folder / "kubeconfig"
        self.audit_log = folder / "audit.log"

    def up(self, *flags):
        self.assets = Path(run(SCRIPT, "assets").strip())
        policy = self.folder / "audit-policy.json"
        policy.write_text(json.dumps(AUDIT_POLICY))
        flags += (f"--audit-policy-file={policy}", f"--audit-log-path={self.audit_log}")
        run(SCRIPT, "up", self.folder, *flags)
        self.url = (self.folder / "server").read_text().strip()
        self.admin = Api(self.url, (self.folder / "token").read_text().strip(), self.ca_file)

        self.admin.create(
            named(f"{RBAC}/v1", "ClusterRole", "muster", rules=SCHEDULER_RULES),
            named(f"{RBAC}/v1", "ClusterRole", "muster-pod-groups", rules=POD_GROUP_RULES),
            named("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000),
            named("scheduling.k8s.io/v1", "PriorityClass", "lowest", value=-1000),
            named("v1", "Namespace", "other"),
        )
        self.muster = self.service_account("muster", "muster", "muster-pod-groups")

    def optional_program(self, name):
        """Skips the test without it: KUBEBUILDER_ASSETS often has only etcd, the API server and kubectl."""
        if not (self.assets / name).exists():
            pytest.skip(f"{self.assets} has no {name}")
        return self.assets / name

    def script(self, command):
        run(SCRIPT, command, self.folder)

    def grant(self, role, user):
        """Binds a ClusterRole to a user, and waits until that has taken effect."""
        role_ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        subjects = [{"apiGroup": RBAC, "kind": "User", "name": user}]
        name = f"{role}-for-{user}"
        self.admin.create(
            named(f"{RBAC}/v1", "ClusterRoleBinding", name, roleRef=role_ref, subjects=subjects)
        )

        first = self.admin.get(f"/apis/{RBAC}/v1/clusterroles/{role}")["rules"][0]
        asked = {"group": first["apiGroups"][0], "resource": first["resources"][0], "verb": first["verbs"][0]}
        review = {"spec": {"user": user, "resourceAttributes": asked}}

        def allowed():
            reply = self.admin.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
            assert reply["status"]["allowed"]

        eventually(allowed)

    def service_account(self, name, *roles):
        """Returns a client that acts as a new ServiceAccount with these ClusterRoles."""
        self.admin.create(named("v1", "ServiceAccount", name, "kube-system"))
        for role in roles:
            self.grant(role, f"system:serviceaccount:kube-system:{name}")
        return self.client_of(name)

    def client_of(self, account, namespace="kube-system"):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        reply = self.admin.request("POST", path, {"spec": {"expirationSeconds": 86400}})
        return Api(self.url, reply["status"]["token"], self.ca_file)
