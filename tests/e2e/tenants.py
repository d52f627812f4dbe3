"""Users who have rights in one namespace only."""

from contextlib import closing

from api import eventually
from control_plane import RBAC
from objects import named
from processes import MUSTER, Launcher


def accounts_with_built_in_roles(control_plane, folder):
    """One for each of the roles edit and view in the namespace default. A controller fills those in."""
    with closing(Launcher(folder, control_plane)) as launcher:
        launcher.peer("kube-controller-manager", "--controllers=clusterrole-aggregation-controller")

        def aggregated():
            rules = control_plane.admin.get(f"/apis/{RBAC}/v1/clusterroles/edit")["rules"] or []
            assert any("pods" in each["resources"] and "list" in each["verbs"] for each in rules)

        eventually(aggregated)
    for role in ("edit", "view"):
        subjects = [{"kind": "ServiceAccount", "name": f"only-{role}", "namespace": "kube-system"}]
        role_ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        control_plane.admin.create(
            named(f"{RBAC}/v1", "RoleBinding", role, "default", roleRef=role_ref, subjects=subjects)
        )
    return {role: control_plane.service_account(f"only-{role}") for role in ("edit", "view")}


def start_ui(launch, *flags):
    process = launch.program(MUSTER, "ui", *flags)
    process.await_log("Ctrl-C stops")
    return process, process.log().split()[0]
