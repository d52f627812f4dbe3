#include <cstdlib>
#include <set>

#include "base/text.h"
#include "base/text_file.h"
#include "proto/codec/json.h"
#include "sim/input/loader.h"
#include "sim/virtual_loop.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

// Returns the kind of the pod's controller and the keys of its labels, with the values that are not made up.
std::string LabelsInBrief(const k8s::ObjectMeta& pod) {
  std::set<std::string> labels;
  for (const k8s::StringEntry& label : pod.labels()) {
    const std::string& key = label.key();
    const bool is_made_up =
        key.ends_with("uid") || key.ends_with("hash") || key.ends_with("-key") || key.ends_with("job-name");
    labels.insert(Cat(key, "=", is_made_up ? "" : label.value()));
  }
  std::string text = sim::ControllerOf(pod)->kind();
  for (const std::string& label : labels) text += Cat(" ", label);
  return text;
}

TEST_CASE("Expanded workloads have the pods that real controllers made") {
  const char* folder = std::getenv("MUSTER_DATA_DIR");
  if (folder == nullptr || *folder == '\0') {
    WARN("skipped: MUSTER_DATA_DIR is not set");
    return;
  }
  const std::string name = GENERATE("job", "cronjob", "statefulset", "jobset", "jobset-exclusive", "lws",
                                    "lws-leader-ready", "lws-exclusive", "lws-subgroups");
  CAPTURE(name);
  const document::Value captured =
      document::ParseJson(ReadTextFile(Cat(folder, "/controller-output/", name, ".json")).value()).value();
  std::multiset<std::string> real;
  std::set<std::string> bound;
  std::vector<sim::Manifest> owners;
  for (const document::Value& object : captured.children) {
    k8s::ObjectMeta meta;
    REQUIRE(FromTree(*object.Find("metadata"), meta).ok());
    const std::string kind(object.TextAt("kind"));
    if (kind == "Pod" && sim::ControllerOf(meta) != nullptr) {
      real.insert(LabelsInBrief(meta));
      if (object.Find("spec")->Find("nodeName") != nullptr) bound.insert(LabelsInBrief(meta));
    }
    if (kind == "Pod" || !meta.owner_references().empty()) continue;
    const auto known = std::ranges::find(sim::WorkloadKinds(), kind, &sim::WorkloadKind::kind);
    REQUIRE(known != sim::WorkloadKinds().end());
    const std::string manifest = Cat(R"({"apiVersion": ")", known->api_version, R"(", "kind": ")", kind,
                                     R"(", "metadata": )", document::ToJson(*object.Find("metadata")),
                                     R"(, "spec": )", document::ToJson(*object.Find("spec")), "}");
    REQUIRE(sim::ParseManifests(manifest, name, owners).ok());
  }

  sim::VirtualLoop loop;
  sim::FakeApiServer server(loop);
  sim::StartOrder order(server, loop);
  const sim::LoadOptions options{.scheduler_name = "muster", .now = loop.WallNow(), .start_order = &order};
  REQUIRE(sim::Apply(owners, options, server).status() == absl::OkStatus());
  // In one capture a leader found no node, and so has no workers.
  for (int64_t released = -1; std::exchange(released, order.released()) != order.released();) {
    for (const Object& pod : server.store().List(kPods)) {
      if (bound.contains(LabelsInBrief(MetaOf(*pod)))) order.OnPlaced(MetaOf(*pod).uid(), "node");
    }
  }
  std::multiset<std::string> made;
  for (const Object& pod : server.store().List(kPods)) made.insert(LabelsInBrief(MetaOf(*pod)));
  REQUIRE_FALSE(real.empty());
  CHECK(made == real);
}

}  // namespace
}  // namespace muster::test
