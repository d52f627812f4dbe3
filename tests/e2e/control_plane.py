"""The control plane that all tests share, with the accounts that Muster runs as and an audit log."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from api import Api, eventually
from objects import named

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "scripts/control-plane.sh"
RBAC = "rbac.authorization.k8s.io"
STAND_IN_GROUP = "workloads.muster.test"


def rule(group, resources, verbs):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def grants_pod_groups(granted):
    return all(group.startswith("scheduling.") for group in granted["apiGroups"])


# Muster runs under the account that the manifests install, so that a permission that it lacks is noticed.
# Tests give other accounts the same in two roles, so that they can withhold the pod groups.
INSTALLED_RULES = yaml.safe_load((ROOT / "manifests/base/cluster-role.yaml").read_text())["rules"]
SCHEDULER_RULES = [
    *(each for each in INSTALLED_RULES if not grants_pod_groups(each)),
    # An installation has these two in kube-system only, and for one Lease.
    rule("coordination.k8s.io", "leases", "get create update"),
    {**rule("", "configmaps", "get"), "resourceNames": ["extension-apiserver-authentication"]},
]
POD_GROUP_RULES = [
    *filter(grants_pod_groups, INSTALLED_RULES),
    *(
        {**each, "apiGroups": [STAND_IN_GROUP]}
        for each in INSTALLED_RULES
        if "scheduling.k8s.io" in each["apiGroups"]
    ),
    # The stand-in reads a status to merge a patch into it.
    rule(STAND_IN_GROUP, "podgroups/status compositepodgroups/status", "get"),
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
        self.assets = Path(run(SCRIPT, "assets").strip())
        self.minor_version = int(run(self.assets / "kube-apiserver", "--version").split(".")[1])

    def skip_before(self, minor_version):
        if self.minor_version < minor_version:
            pytest.skip(f"needs Kubernetes 1.{minor_version}")

    def up(self, *flags):
        policy = self.folder / "audit-policy.json"
        policy.write_text(json.dumps(AUDIT_POLICY))
        flags += (f"--audit-policy-file={policy}", f"--audit-log-path={self.audit_log}")
        run(SCRIPT, "up", self.folder, *flags)
        self.url = (self.folder / "server").read_text().strip()
        self.admin = Api(self.url, (self.folder / "token").read_text().strip(), self.ca_file)

        run(self.assets / "kubectl", "--kubeconfig", self.kubeconfig, "apply", "-k", ROOT / "manifests")
        self.admin.create(
            named(f"{RBAC}/v1", "ClusterRole", "muster-core", rules=SCHEDULER_RULES),
            named(f"{RBAC}/v1", "ClusterRole", "muster-pod-groups", rules=POD_GROUP_RULES),
            named("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000),
            named("scheduling.k8s.io/v1", "PriorityClass", "lowest", value=-1000),
            named("v1", "Namespace", "other"),
        )
        self.grant("muster-pod-groups", "system:serviceaccount:kube-system:muster")
        self.muster = self.client_of("muster")

    def optional_program(self, name):
        """Skips the test without it: KUBEBUILDER_ASSETS often has only etcd, the API server and kubectl."""
        if not (self.assets / name).exists():
            pytest.skip(f"{self.assets} has no {name}")
        return self.assets / name

    def script(self, command, *arguments):
        run(SCRIPT, command, self.folder, *arguments)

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
