"""A stand-in for the Workload API of Kubernetes 1.37, in front of an API server that lacks it.

PodGroups are kept as custom resources of another group, since no CRD may join scheduling.k8s.io, and a
pod's spec.schedulingGroup is kept in an annotation, since the server drops fields it does not know.
"""

import json
from dataclasses import replace
from urllib.parse import urlsplit

from api import MERGE_PATCH, eventually
from control_plane import STAND_IN_GROUP
from objects import named
from proxy import JsonProxy, status_error

WORKLOAD_API = "scheduling.k8s.io/v1beta1"
STAND_IN_API = f"{STAND_IN_GROUP}/v1beta1"
LINK_ANNOTATION = f"{STAND_IN_GROUP}/pod-group"

# The rules by which the API server validates any metav1.Condition.
CONDITION_SCHEMA = {
    "type": "object",
    "required": ["type", "status", "reason", "lastTransitionTime"],
    "properties": {
        "type": {"type": "string"},
        "status": {"type": "string", "enum": ["True", "False", "Unknown"]},
        "reason": {"type": "string", "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"},
        "message": {"type": "string", "maxLength": 32768},
        "lastTransitionTime": {"type": "string", "format": "date-time"},
        "observedGeneration": {"type": "integer", "minimum": 0},
    },
}


def install_stand_in(admin):
    status = {"type": "object", "properties": {"conditions": {"type": "array", "items": CONDITION_SCHEMA}}}
    properties = {"spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}, "status": status}
    version = {
        "name": "v1beta1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}},
    }
    spec = {
        "group": STAND_IN_GROUP,
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [version],
    }
    name = f"podgroups.{STAND_IN_GROUP}"
    admin.create(named("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec))

    def served():
        assert admin.exists(f"/apis/{STAND_IN_API}")
        assert admin.exists(f"/apis/{STAND_IN_API}/podgroups")

    eventually(served)


def merge_conditions(current, patches):
    """A strategic merge of lists whose merge key is `type`."""
    merged = {entry["type"]: entry for entry in current}
    for patch in patches:
        entry = {**merged.get(patch["type"], {}), **patch}
        merged[patch["type"]] = {key: value for key, value in entry.items() if value is not None}
    return list(merged.values())


class WorkloadProxy(JsonProxy):
    def edit_request(self, request):
        if request.path.startswith(f"/apis/{WORKLOAD_API}"):
            return self.edit_pod_group_request(request)
        if request.method == "POST" and urlsplit(request.path).path.endswith("/pods"):
            pod = json.loads(request.body)
            if link := pod["spec"].pop("schedulingGroup", None):
                annotations = pod["metadata"].get("annotations") or {}
                pod["metadata"]["annotations"] = {**annotations, LINK_ANNOTATION: link["podGroupName"]}
            return replace(request, body=json.dumps(pod).encode())
        return request

    def edit_pod_group_request(self, request):
        request = replace(request, path=request.path.replace(WORKLOAD_API, STAND_IN_API, 1))
        if request.method in ("POST", "PUT"):
            group = {**json.loads(request.body), "apiVersion": STAND_IN_API}
            return replace(request, body=json.dumps(group).encode())
        if request.content_type.startswith("application/strategic-merge-patch+json"):
            # Custom resources take only plain merge patches, which replace a list whole.
            patch = json.loads(request.body)
            current = self.upstream.get(urlsplit(request.path).path)
            uid = patch.get("metadata", {}).get("uid")
            if uid not in (None, current["metadata"]["uid"]):
                raise status_error(409, "Conflict", "the UID in the patch is not the object's")
            conditions = current.get("status", {}).get("conditions", [])
            patch["status"] = {"conditions": merge_conditions(conditions, patch["status"]["conditions"])}
            return replace(request, content_type=MERGE_PATCH, body=json.dumps(patch).encode())
        return request

    def edit_reply(self, path, obj):
        for item in (obj, *(obj.get("items") or [])):
            for key in ("apiVersion", "groupVersion"):
                if item.get(key) == STAND_IN_API:
                    item[key] = WORKLOAD_API
            if group := (item.get("metadata", {}).get("annotations") or {}).pop(LINK_ANNOTATION, None):
                item["spec"]["schedulingGroup"] = {"podGroupName": group}
        if path.rstrip("/") in ("/apis", "/apis/scheduling.k8s.io"):
            for group in obj.get("groups", [obj]):
                if group["name"] == "scheduling.k8s.io":
                    group["versions"].append({"groupVersion": WORKLOAD_API, "version": "v1beta1"})
