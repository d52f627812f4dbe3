#include "kube/watchers.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/natural_order.h"
#include "proto/kinds/operator_kinds.h"

namespace muster::kube {
namespace {

// Within this time after an outage, every watch has been retried.
constexpr Duration kRecoveryTime = std::chrono::seconds(3);

int MaturityOf(std::string_view version) {
  if (version.find("alpha") != std::string_view::npos) return 0;
  return version.find("beta") != std::string_view::npos ? 1 : 2;
}

// Sorts versions in Kubernetes' order of preference: v2, v1, v1beta2, v1beta1, v1alpha1.
bool IsNewerVersion(const Watcher* a, const Watcher* b) {
  const std::string_view left = a->spec().type->version;
  const std::string_view right = b->spec().type->version;
  if (MaturityOf(left) != MaturityOf(right)) return MaturityOf(left) > MaturityOf(right);
  return NaturalLess(right, left);
}

// A watch of metadata alone cannot take the place of one that reads more.
bool WatchSameObjects(const WatchSpec& a, const WatchSpec& b) {
  return a.optional && b.optional && a.type->group == b.type->group && a.type->plural == b.type->plural &&
         a.field_selector == b.field_selector && a.ns == b.ns && a.whole == b.whole &&
         IsMetadataOnly(*a.type) == IsMetadataOnly(*b.type);
}

}  // namespace

Watchers::Watchers(EventLoop& loop, Transport& transport, std::string accept, const ClientTimeouts& timeouts)
    : loop_(loop),
      transport_(transport),
      accept_(std::move(accept)),
      timeouts_(timeouts),
      index_(transport, [this] {
        for (Watcher& watcher : watchers_) watcher.Rediscover();
      }) {}

Watcher& Watchers::Add(WatchSpec spec, uint32_t seed, Watcher::Deliver deliver) {
  if (spec.optional && !tick_.pending()) {
    index_.Poll();
    tick_ = loop_.After(timeouts_.discovery, [this] { Tick(); });
  }
  Watcher::Owner& owner = *this;
  choice_ = loop_.After(Duration::zero(), [this] { ChooseVersions(); });
  return watchers_.emplace_back(loop_, transport_, WatchMachine(std::move(spec), accept_, timeouts_, seed),
                                std::move(deliver), owner);
}

void Watchers::OnAvailabilityChanged(Availability before, Availability after) {
  // A type may go and come back between two polls, which the index would not show.
  if (after == Availability::kNotServed && before != Availability::kUnknown) index_.Forget();
  // A role that is granted, or a webhook that is back, seldom concerns one type alone.
  if (before == Availability::kUnreadable && after == Availability::kListed) RecheckSoon();
  choice_ = loop_.After(Duration::zero(), [this] { ChooseVersions(); });
}

void Watchers::OnRequiredWatchFailed() {
  healthy_from_ = loop_.Now() + kRecoveryTime;
  // A server that has just started forbids everything.
  RecheckSoon();
}

void Watchers::OnStreamWentSilent() {
  // Whatever has swallowed one connection has likely swallowed the others.
  reconnect_ = loop_.After(Duration::zero(), [this] {
    for (Watcher& watcher : watchers_) watcher.Reconnect();
  });
}

bool Watchers::ServerIsHealthy() const {
  return loop_.Now() >= healthy_from_ && std::ranges::all_of(watchers_, [](const Watcher& watcher) {
           return watcher.spec().optional || watcher.watching();
         });
}

void Watchers::ChooseVersions() {
  std::vector<Watcher*> newest_first;
  newest_first.reserve(watchers_.size());
  for (Watcher& watcher : watchers_) newest_first.push_back(&watcher);
  std::ranges::sort(newest_first, IsNewerVersion);
  for (Watcher* watcher : newest_first) {
    const auto newer = std::ranges::find_if(newest_first, [&](const Watcher* other) {
      return IsNewerVersion(other, watcher) && WatchSameObjects(other->spec(), watcher->spec()) &&
             other->availability() != Availability::kNotServed;
    });
    if (newer == newest_first.end()) {
      watcher->Start();
    } else if ((*newer)->availability() != Availability::kUnknown) {
      watcher->StandBy(*(*newer)->spec().type);
    }
  }
}

void Watchers::Tick() {
  tick_ = loop_.After(timeouts_.discovery, [this] { Tick(); });
  if (++ticks_ % 2 == 0 && AnyParked(Availability::kUnreadable)) {
    const size_t count = loop_.Now() < fast_recheck_until_ ? watchers_.size() : 1;
    for (size_t i = 0; i < count; ++i) RecheckNext(Availability::kUnreadable, unreadable_cursor_);
  } else if (AnyParked(Availability::kNotServed)) {
    if (IndexIsDue()) {
      index_.Poll();
    } else {
      RecheckNext(Availability::kNotServed, unserved_cursor_);
    }
  }
}

// Decides whether this turn reads /apis or asks for a single type. The less /apis shows, the more turns go to
// single types. Some turns always do, as the servers behind one address need not agree at every moment.
bool Watchers::IndexIsDue() {
  constexpr uint64_t kRareTurnPeriod = 16;
  const uint64_t turn = ++unserved_turns_;
  switch (index_.detail()) {
    case DiscoveryIndex::Detail::kResources:
      return turn % kRareTurnPeriod != 0;
    case DiscoveryIndex::Detail::kVersions:
      return turn % 2 != 0;
    case DiscoveryIndex::Detail::kNone:
      return turn % kRareTurnPeriod == 0;
  }
  return true;
}

bool Watchers::AnyParked(Availability availability) const {
  return std::ranges::any_of(watchers_, [&](const Watcher& watcher) {
    return watcher.parked() && watcher.availability() == availability;
  });
}

void Watchers::RecheckNext(Availability availability, size_t& cursor) {
  for (size_t tried = 0; tried < watchers_.size(); ++tried) {
    Watcher& watcher = watchers_[cursor++ % watchers_.size()];
    if (!watcher.parked() || watcher.availability() != availability) continue;
    watcher.Recheck();
    return;
  }
}

}  // namespace muster::kube
