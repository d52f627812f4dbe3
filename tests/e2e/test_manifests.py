"""manifests/, as a kustomization and as a Helm chart."""

import re
import subprocess

import pytest
import yaml

from api import LEASES, collection_of
from control_plane import ROOT, run
from installation import MANIFESTS, arguments_outside_a_pod, by_kind_and_name, kustomized, pod_spec, tool
from objects import gang, gpu_nodes, named
from processes import MUSTER, free_port
from served import await_status


@pytest.fixture
def helm(control_plane, tmp_path):
    """The command, which sees only the test's cluster and none of the user's settings."""
    return ("env", "-i", f"HOME={tmp_path}", tool("helm"), "--kubeconfig", control_plane.kubeconfig)


def comparable(objects):
    """Without the two ways to restart the pods when the profile changes."""
    hashed = pod_spec(objects)["volumes"][0]["configMap"]["name"]
    objects = by_kind_and_name(
        yaml.safe_dump_all(objects.values()).replace(f"name: {hashed}\n", "name: muster-config\n")
    )
    objects["Deployment", "muster"]["spec"]["template"]["metadata"].pop("annotations", None)
    files = objects["ConfigMap", "muster-config"]["data"]
    files.update({name: yaml.safe_load(text) for name, text in files.items()})
    return objects


@pytest.mark.parametrize("folder, values", [("", []), ("monitoring", ["--set=monitoring.enabled=true"])])
def test_the_chart_gives_what_the_manifests_give(control_plane, helm, folder, values):
    run(*helm, "lint", "--strict", MANIFESTS, *values)
    chart = by_kind_and_name(run(*helm, "template", "muster", MANIFESTS, "--namespace=kube-system", *values))
    assert comparable(chart) == comparable(kustomized(control_plane, MANIFESTS / folder))


@pytest.mark.parametrize(
    "value, complaint",
    [("replica=3", "replica"), ("config.leaderElection.leaderElect=false", "replicas must be 1")],
)
def test_the_chart_refuses_a_mistake(helm, value, complaint):
    result = subprocess.run([*helm, "template", MANIFESTS, f"--set={value}"], capture_output=True, text=True)
    assert result.returncode != 0
    assert complaint in result.stderr


def test_a_release_in_a_restricted_namespace_schedules_under_its_own_account(
    control_plane, cluster, launch, helm
):
    namespace = named("v1", "Namespace", "restricted")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.create(namespace)
    values = launch.write(
        "values.json", {"config": {"profiles": [{"schedulerName": "team"}]}, "extraArgs": ["-v=2"]}
    )
    release = ("team", "--namespace=restricted")
    run(*helm, "install", *release, MANIFESTS, "--values", values)
    objects = by_kind_and_name(run(*helm, "get", "manifest", *release))
    spec = pod_spec(objects, "team-muster")
    replica = named("v1", "Pod", "replica", "restricted", spec=spec)
    cluster.api.request("POST", f"{collection_of(replica)}?dryRun=All", replica)

    account = control_plane.client_of(spec["serviceAccountName"], "restricted")
    arguments, port = arguments_outside_a_pod(objects, launch.folder / "team", "team-muster"), free_port()
    muster = launch.muster(*arguments, kubeconfig=launch.kubeconfig(account), port=port)
    for probe in ("livenessProbe", "readinessProbe"):
        await_status(port, spec["containers"][0][probe]["httpGet"]["path"])
    cluster.create(*gpu_nodes(2), *(train := gang("train", 2, schedulerName="team")))
    assert len(set(cluster.await_bound(*train))) == 2
    muster.await_log("Bound pod")
    assert muster.terminate() == 0
    assert cluster.api.exists(LEASES.replace("kube-system", "restricted") + "/team-muster")
    run(*helm, "uninstall", *release)


def test_the_chart_can_open_the_grpc_port_under_a_certificate_of_ones_own(cluster, helm):
    values = ("--set=grpcPort=10260", "--set=tlsSecretName=cert")
    objects = by_kind_and_name(run(*helm, "template", "muster", MANIFESTS, "--namespace=default", *values))
    spec = pod_spec(objects)
    (container,) = spec["containers"]
    assert {"--grpc-port=10260", "--tls-cert-file=/etc/muster-tls/tls.crt"} <= set(container["args"])
    assert container["volumeMounts"][1] == {"name": "tls", "mountPath": "/etc/muster-tls", "readOnly": True}
    assert spec["volumes"][1] == {"name": "tls", "secret": {"secretName": "cert"}}
    assert objects["Service", "muster-grpc"]["spec"]["ports"] == [{"name": "grpc", "port": 10260}]
    for each in (objects["Service", "muster-grpc"], objects["Deployment", "muster"]):
        cluster.api.request("POST", f"{collection_of(each)}?dryRun=All&fieldValidation=Strict", each)


def test_the_probes_and_the_service_name_the_port_that_muster_listens_on(control_plane):
    objects = kustomized(control_plane, MANIFESTS / "monitoring")
    template = objects["Deployment", "muster"]["spec"]["template"]
    (container,) = template["spec"]["containers"]
    (port,) = container["ports"]
    assert re.search(rf"\({port['containerPort']};\s+0:\s+off\)", run(MUSTER, "--help"))
    for probe in ("livenessProbe", "readinessProbe"):
        assert container[probe]["httpGet"].items() >= {"port": port["name"], "scheme": "HTTPS"}.items()

    service, monitor = objects["Service", "muster"], objects["ServiceMonitor", "muster"]["spec"]
    assert service["spec"]["ports"][0]["targetPort"] == port["name"]
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert monitor["selector"]["matchLabels"] == service["metadata"]["labels"]
    budget = objects["PodDisruptionBudget", "muster"]["spec"]["selector"]["matchLabels"]
    assert service["spec"]["selector"] == budget == template["metadata"]["labels"]


def test_the_image_is_the_version_and_the_user_that_the_deployment_names(control_plane):
    spec = pod_spec(kustomized(control_plane))
    assert run(MUSTER, "--version") == f"muster v{spec['containers'][0]['image'].split(':')[1]}\n"
    last_stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[-1]
    assert "\nUSER {runAsUser}:{runAsGroup}\n".format(**spec["securityContext"]) in last_stage
