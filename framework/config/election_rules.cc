#include "framework/config/election_rules.h"

#include <algorithm>
#include <limits>

#include <absl/strings/ascii.h>

#include "base/go_duration.h"
#include "base/text.h"

namespace muster {
namespace {

bool IsObjectName(std::string_view name, std::string_view punctuation, size_t longest) {
  const auto plain = [](char letter) { return absl::ascii_islower(letter) || absl::ascii_isdigit(letter); };
  const auto allowed = [&](char letter) {
    return plain(letter) || punctuation.find(letter) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= longest && plain(name.front()) && plain(name.back()) &&
         std::ranges::all_of(name, allowed);
}

}  // namespace

std::optional<ElectionMistake> FindElectionMistake(const LeaderElectionConfig& election) {
  if (!election.enabled) return std::nullopt;
  const std::string lease = FormatGoDuration(election.lease_duration);
  const std::string renew = FormatGoDuration(election.renew_deadline);
  const std::string retry = FormatGoDuration(election.retry_period);
  if (election.retry_period <= Duration::zero()) {
    return {
        {"retryPeriod", "--leader-elect-retry-period", Cat("expected a positive duration, found ", retry)}};
  }
  if (election.renew_deadline <= election.retry_period ||
      election.renew_deadline - election.retry_period <= election.retry_period / 5) {
    return {{"renewDeadline", "--leader-elect-renew-deadline",
             Cat("expected more than 1.2 times retryPeriod (", retry, "), found ", renew)}};
  }
  if (election.lease_duration <= election.renew_deadline) {
    return {{"leaseDuration", "--leader-elect-lease-duration",
             Cat("expected more than renewDeadline (", renew, "), found ", lease)}};
  }
  if (election.lease_duration > std::chrono::seconds(std::numeric_limits<int32_t>::max())) {
    return {
        {"leaseDuration", "--leader-elect-lease-duration", Cat("expected at most 68 years, found ", lease)}};
  }
  if (!IsObjectName(election.resource_name, "-.", 253)) {
    return {{"resourceName", "--leader-elect-resource-name",
             Cat("expected a name of lower-case letters, digits, '-' and '.', found ",
                 Quoted(election.resource_name))}};
  }
  if (!IsObjectName(election.resource_namespace, "-", 63)) {
    return {{"resourceNamespace", "--leader-elect-resource-namespace",
             Cat("expected a name of lower-case letters, digits and '-', found ",
                 Quoted(election.resource_namespace))}};
  }
  return std::nullopt;
}

std::optional<std::string> SharedLeaseWarning(const SchedulerConfig& config) {
  const LeaderElectionConfig& election = config.leader_election;
  if (!election.enabled || election.resource_name != "kube-scheduler" ||
      std::ranges::count(config.profiles, "default-scheduler", &ProfileConfig::scheduler_name) > 0) {
    return std::nullopt;
  }
  return "the Lease is named kube-scheduler, but no profile is default-scheduler: Muster would compete with "
         "the "
         "default scheduler for it, and only one of them would run; give leaderElection.resourceName another "
         "name";
}

}  // namespace muster
