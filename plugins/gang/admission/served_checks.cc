#include "plugins/gang/admission/served_checks.h"

#include <algorithm>
#include <array>

#include "proto/codec/json.h"
#include "proto/kinds/kinds.h"

namespace muster::gang {
namespace {

std::optional<k8s::KueueAdmissionCheck> KeepCheck(const k8s::KueueAdmissionCheck& wire) { return wire; }

bool IsActive(const k8s::KueueAdmissionCheck& check) {
  return std::ranges::any_of(check.status().conditions(), [](const k8s::Condition& each) {
    return each.type() == "Active" && each.status() == "True";
  });
}

}  // namespace

ServedChecks::ServedChecks(PluginHost& host, std::function<void()> on_change)
    : host_(host),
      on_change_(std::move(on_change)),
      checks_(KeepCheck,
              [this](const k8s::KueueAdmissionCheck& check, int sign) {
                if (!controllers_.contains(check.spec().controller_name())) return;
                if (sign > 0) {
                  names_.insert(check.metadata().name());
                } else {
                  names_.erase(check.metadata().name());
                }
              }),
      versions_(host, std::array{&kKueueChecks, &kKueueChecksV1beta1},
                [this](const WatchEvent& event) { OnEvent(event); }) {}

void ServedChecks::OnEvent(const WatchEvent& event) {
  // An outage must not end the holds that the checks have promised.
  if (event.type == WatchEvent::Type::kUnavailable && unavailable::IsFailing(event.message)) return;
  const std::set<std::string> before = names_;
  checks_.Apply(event);
  if (names_ != before) on_change_();
  if (host_.leading()) ActivateAll();
}

void ServedChecks::ActivateAll() {
  for (const std::string& name : names_) {
    if (versions_.type() != nullptr && !IsActive(*checks_.Find("", name))) Activate(name);
  }
}

void ServedChecks::Activate(const std::string& name) {
  const auto make_patch = [this, name, type = versions_.type()]() -> std::optional<std::string> {
    const k8s::KueueAdmissionCheck* check = checks_.Find("", name);
    if (!names_.contains(name) || IsActive(*check)) return std::nullopt;
    k8s::KueueAdmissionCheck patch;
    patch.mutable_metadata()->set_name(name);
    k8s::Condition& active = *patch.mutable_status()->add_conditions();
    active.set_type("Active");
    active.set_status("True");
    active.set_reason("Active");
    active.set_message("Muster checks that each Workload fits on the nodes");
    active.set_observed_generation(check->metadata().generation());
    active.mutable_last_transition_time()->set_seconds(absl::ToUnixSeconds(host_.loop().WallNow()));
    return ToJson(patch, type);
  };
  host_.status_writer().Submit(
      {.type = versions_.type(), .name = name, .make_patch = make_patch, .verb = Verb::kApply});
}

std::vector<const KueueCheck*> ServedChecks::Of(const KueueWorkload& workload) const {
  std::vector<const KueueCheck*> served;
  for (const KueueCheck& check : workload.checks) {
    if (IsServed(check)) served.push_back(&check);
  }
  return served;
}

}  // namespace muster::gang
