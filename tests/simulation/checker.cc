#include "tests/simulation/checker.h"

#include <algorithm>

#include "base/text.h"
#include "proto/pod.pb.h"

namespace muster::test {
namespace {

// A watch's lag and a request's retries: for so long the scheduler may act on what is no longer true.
constexpr int kStaleSeconds = 15;
// More than the longest backoff, and than the longest pause of a preemptor that keeps its nominations.
constexpr int kPatienceSeconds = 15;
constexpr int kPatienceWithNominees = 80;

bool IsEviction(const ApiRequest& request) { return request.verb == Verb::kDelete && request.type == &kPods; }

}  // namespace

void Checker::Fail(const std::string& why) {
  if (violation_.empty()) violation_ = Cat("at ", second_, " s: ", why);
}

bool Checker::Lately(const std::map<int, int>& times, int job) const {
  return times.contains(job) && second_ - times.at(job) <= kStaleSeconds;
}

void Checker::OnSent(const ApiRequest& request, const Facts& view) {
  if (request.subresource == "binding") OnBindSent(request, view);
  if (!IsEviction(request)) return;
  CheckEviction(request.name);
  CheckPreemptorIsKnown(request.name, view);
  deletion_sent_at_[NumberIn(request.name)] = second_;
}

void Checker::OnBindSent(const ApiRequest& request, const Facts& view) {
  const auto& binding = dynamic_cast<const k8s::Binding&>(*request.body);
  const int job = NumberIn(request.name);
  placed_at_[job][request.name] = second_;
  bind_sent_at_[job] = second_;
  const auto [known, is_first] =
      known_at_bind_.try_emplace({binding.metadata().uid(), binding.target().name()});
  if (!is_first) return;
  jobs_binding_.insert(job);
  for (const auto& [name, pod] : view.pods) {
    if (pod.machine && scenario_.jobs[pod.job].foreign) known->second.insert(pod.uid);
    if (name == request.name && pod.gated) Fail(Cat("a bind was sent for gated pod ", name));
  }
}

void Checker::OnDone(const ApiRequest& request) {
  if (request.subresource == "binding") CheckBound(request.name);
  if (IsEviction(request)) NoteSurvivors(NumberIn(request.name));
  CheckDevices();
}

void Checker::CheckBound(const std::string& name) {
  const PodFacts& pod = truth_.pods.at(name);
  const Job& job = scenario_.jobs[pod.job];
  const int machine = pod.machine.value();
  const std::string where = Cat(name, " on ", NodeName(machine));
  if (!job.Accepts(scenario_.machines[machine])) Fail(Cat("a selector or taint is broken by ", where));

  const std::set<std::string>& known = known_at_bind_.at({pod.uid, NodeName(machine)});
  Amounts used;
  for (const auto& [other_name, other] : truth_.pods) {
    if (!other.machine || other_name == name) continue;
    const bool beside = other.machine == machine;
    if (beside && (!scenario_.jobs[other.job].foreign || known.contains(other.uid)))
      used += scenario_.jobs[other.job].asks;
    if (other.job != pod.job) continue;
    if (job.one_per_node && beside) Fail(Cat("anti-affinity is broken by ", where));
    const bool both_exist = truth_.machines.contains(machine) && truth_.machines.contains(*other.machine);
    if (job.one_rack && both_exist && !other.terminating &&
        scenario_.machines[*other.machine].rack != scenario_.machines[machine].rack) {
      Fail(Cat("the required rack is broken by ", where));
    }
  }
  if (RoomFor(job, scenario_.machines[machine], used, 0) == 0) Fail(Cat("the node is overfull with ", where));

  if (job.asks.devices == 0) return;
  const std::vector<std::string>& devices = truth_.allocations.at(pod.claim);
  const auto is_local = [&](const std::string& device) { return NumberIn(device) == machine; };
  if (std::ranges::count_if(devices, is_local) != job.asks.devices)
    Fail(Cat("devices are lacking for ", where));
}

void Checker::CheckDevices() {
  std::set<std::string> given;
  for (const auto& [claim, devices] : truth_.allocations) {
    for (const std::string& device : devices) {
      if (!given.insert(device).second) Fail(Cat("device ", device, " is given twice"));
    }
  }
}

void Checker::CheckEviction(const std::string& name) {
  const int victim = NumberIn(name);
  // It may be released for that.
  if (Lately(short_at_, victim)) return;
  std::vector<int> preemptors;
  for (int job = 0; job < std::ssize(scenario_.jobs); ++job) {
    if (scenario_.jobs[job].priority > scenario_.jobs[victim].priority &&
        (Lately(waited_at_, job) || truth_.Waits(scenario_, job))) {
      preemptors.push_back(job);
    }
  }
  if (preemptors.empty()) Fail(Cat("needless eviction of ", name, ": nothing of higher priority waits"));
  if (second_ < kCalmBegins) return;
  const auto can_gain = [&](int job) { return truth_.Fits(scenario_, job, scenario_.jobs[job].priority); };
  if (std::ranges::none_of(preemptors, can_gain))
    Fail(Cat("needless eviction of ", name, ": it makes nothing fit"));
  // Of two that fit, one may have taken the other's room.
  int waiting = 0;
  for (int job = 0; job < std::ssize(scenario_.jobs); ++job) waiting += Lately(waited_at_, job) ? 1 : 0;
  if (waiting == 1 && preemptors.size() == 1 && stuck_since_.contains(preemptors[0]) &&
      truth_.Fits(scenario_, preemptors[0])) {
    Fail(Cat("needless eviction of ", name, ": the preemptor fits as it is"));
  }
}

void Checker::CheckPreemptorIsKnown(const std::string& name, const Facts& view) {
  const int victim = NumberIn(name);
  // The rest of a gang goes with its first member, and a short gang may be released.
  const bool is_short = view.Running(victim) < scenario_.jobs[victim].min_count;
  if (scenario_.jobs[victim].is_gang() && (is_short || Lately(deletion_sent_at_, victim))) return;
  const auto may_preempt = [&](const auto& entry) {
    const PodFacts& pod = entry.second;
    return !pod.machine && !pod.terminating &&
           scenario_.jobs[pod.job].priority > scenario_.jobs[victim].priority;
  };
  if (std::ranges::none_of(view.pods, may_preempt))
    Fail(Cat("needless eviction of ", name, ": the scheduler has seen its preemptor go"));
}

void Checker::NoteSurvivors(int job) {
  std::vector<const PodFacts*> running;
  for (const auto& [name, pod] : truth_.pods) {
    if (pod.job == job && pod.machine && !pod.terminating) running.push_back(&pod);
  }
  // In the storm, a member that was spare when it was chosen may be needed by now.
  if (second_ < kCalmBegins && !std::ranges::all_of(running, &PodFacts::marked)) return;
  for (const PodFacts* pod : running) survivor_since_.try_emplace(pod->uid, second_);
}

void Checker::CheckEvictionsEnd() {
  const std::map<std::string, int> survivors = std::exchange(survivor_since_, {});
  const std::map<std::string, int> marked = std::exchange(marked_since_, {});
  const auto overdue = [&](int since) {
    return second_ >= kCalmBegins && second_ - since > kPatienceSeconds;
  };
  for (const auto& [name, pod] : truth_.pods) {
    if (pod.terminating) continue;
    if (pod.marked) {
      const int since = marked_since_[pod.uid] = marked.contains(pod.uid) ? marked.at(pod.uid) : second_;
      if (overdue(since)) Fail(Cat(name, " is marked as a victim, and neither deleted nor let off"));
    }
    // New members may make the gang whole again.
    if (!survivors.contains(pod.uid) || Lately(bind_sent_at_, pod.job) ||
        truth_.Running(pod.job) >= scenario_.jobs[pod.job].min_count)
      continue;
    survivor_since_[pod.uid] = survivors.at(pod.uid);
    if (overdue(survivors.at(pod.uid))) Fail(Cat("gang j", pod.job, " is evicted in part"));
  }
}

void Checker::OnIdle() {
  for (const int job : std::exchange(jobs_binding_, {})) {
    int placed = 0;
    for (const auto& [name, second] : placed_at_[job]) placed += second_ - second <= kStaleSeconds ? 1 : 0;
    if (placed < scenario_.jobs[job].min_count) Fail(Cat("gang j", job, " is bound in part"));
  }
}

void Checker::NoteWaiting() {
  for (int job = 0; job < std::ssize(scenario_.jobs); ++job) {
    if (!scenario_.jobs[job].foreign && truth_.Waits(scenario_, job)) waited_at_[job] = second_;
  }
}

void Checker::OnSecond(int second) {
  second_ = second;
  CheckEvictionsEnd();
  for (const auto& [name, pod] : truth_.pods) {
    if (pod.nominated) nominee_at_ = second;
    if (pod.machine && !pod.terminating) placed_at_[pod.job][name] = second;
  }
  for (int job = 0; job < std::ssize(scenario_.jobs); ++job) {
    const int running = truth_.Running(job);
    if (running > 0 && running < scenario_.jobs[job].min_count) short_at_[job] = second;
    const bool waits = !scenario_.jobs[job].foreign && truth_.Waits(scenario_, job);
    if (waits) waited_at_[job] = second;
    if (!waits || second < kCalmBegins || !truth_.Fits(scenario_, job)) {
      stuck_since_.erase(job);
      continue;
    }
    const int since = stuck_since_.try_emplace(job, second).first->second;
    const bool overdue =
        second - std::max(since, nominee_at_) > kPatienceSeconds || second - since > kPatienceWithNominees;
    if (overdue && !scenario_.reserves) Fail(Cat("j", job, " fits and is not bound"));
  }
}

}  // namespace muster::test
