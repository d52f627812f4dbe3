"""A stand-in for the Workload API of Kubernetes 1.35 to 1.37, in front of an API server that lacks it.

Its objects are kept as custom resources of another group, since no CRD may join scheduling.k8s.io, and a
pod's link to its group is kept in an annotation, since the server drops fields it does not know.
"""

import json
import re
from dataclasses import replace
from urllib.parse import urlsplit

from api import MERGE_PATCH
from control_plane import STAND_IN_GROUP
from crds import ANY_OBJECT, install_crd
from proxy import JsonProxy, status_error

GROUP = "scheduling.k8s.io"
WORKLOAD_API = f"{GROUP}/v1beta1"
VERSIONS_OF_RELEASE = {"1.35": ["v1alpha1"], "1.36": ["v1alpha2"], "1.37": ["v1beta1", "v1alpha3"]}
VERSIONS_OF_KIND = {
    "PodGroup": ["v1beta1", "v1alpha3", "v1alpha2"],
    "CompositePodGroup": ["v1alpha3"],
    "Workload": ["v1alpha1"],
}
LINK_FIELDS = ("schedulingGroup", "workloadRef")
LINK_ANNOTATION = f"{STAND_IN_GROUP}/link"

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
    status = {**ANY_OBJECT, "properties": {"conditions": {"type": "array", "items": CONDITION_SCHEMA}}}
    for kind, versions in VERSIONS_OF_KIND.items():
        install_crd(admin, STAND_IN_GROUP, kind, versions, status=status)


def merge_conditions(current, patches):
    """A strategic merge of lists whose merge key is `type`."""
    merged = {entry["type"]: entry for entry in current}
    for patch in patches:
        entry = {**merged.get(patch["type"], {}), **patch}
        merged[patch["type"]] = {key: value for key, value in entry.items() if value is not None}
    return list(merged.values())


class WorkloadProxy(JsonProxy):
    def __init__(self, upstream, release="1.37"):
        self.release = release
        super().__init__(upstream)

    def upgrade(self, release):
        self.release = release
        self.cut_watches()

    def edit_request(self, request):
        if version := re.match(rf"/apis/{GROUP}/(v1[a-z]\w+)", request.path):
            if version[1] not in VERSIONS_OF_RELEASE[self.release]:
                raise status_error(404, "NotFound", "the server could not find the requested resource")
            return self.edit_group_request(request, f"{STAND_IN_GROUP}/{version[1]}")
        if request.method == "POST" and urlsplit(request.path).path.endswith("/pods"):
            pod = json.loads(request.body)
            if link := {field: pod["spec"].pop(field) for field in LINK_FIELDS if field in pod["spec"]}:
                annotations = pod["metadata"].get("annotations") or {}
                pod["metadata"]["annotations"] = {**annotations, LINK_ANNOTATION: json.dumps(link)}
            return replace(request, body=json.dumps(pod).encode())
        return request

    def edit_group_request(self, request, stand_in_api):
        request = replace(request, path=request.path.replace(GROUP, STAND_IN_GROUP, 1))
        if request.method in ("POST", "PUT"):
            group = {**json.loads(request.body), "apiVersion": stand_in_api}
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
                if key in item:
                    item[key] = item[key].replace(STAND_IN_GROUP, GROUP)
            if link := (item.get("metadata", {}).get("annotations") or {}).pop(LINK_ANNOTATION, None):
                item["spec"].update(json.loads(link))
        if path.rstrip("/") in ("/apis", f"/apis/{GROUP}"):
            for group in obj.get("groups", [obj]):
                if group["name"] == GROUP:
                    for version in VERSIONS_OF_RELEASE[self.release]:
                        group["versions"].append({"groupVersion": f"{GROUP}/{version}", "version": version})
