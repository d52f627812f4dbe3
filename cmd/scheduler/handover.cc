#include "cmd/scheduler/handover.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/log.h"
#include "base/text.h"
#include "framework/loop/scheduler.h"
#include "framework/model/from_wire.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

// A healthy standby has seen every write that is older than this.
constexpr Duration kRecent = std::chrono::seconds(15);

// The statuses of groups and queues give no room away. Waiting for one that has been deleted since would take
// until the deadline, as no list shows it.
bool GivesRoom(const ResourceType& type) {
  return type.plural != "podgroups" && type.plural != "compositepodgroups" && type.plural != "queues" &&
         type.plural != "elasticquotas";
}

}  // namespace

void Handover::Watch(WatchSpec spec, WatchHandler handler) {
  // The other pod watches, which select one phase or keep whole objects, do not affect node capacity.
  if (spec.type == &kPods && (spec.whole || spec.field_selector != kUnfinishedPods)) {
    api_.Watch(std::move(spec), std::move(handler));
    return;
  }
  std::string resource(spec.type->plural);
  api_.Watch(std::move(spec), [this, resource = std::move(resource),
                               handler = std::move(handler)](std::vector<WatchEvent> events) {
    for (const WatchEvent& event : events) OnEvent(resource, event);
    handler(std::move(events));
    GoOnIfReady();
  });
}

void Handover::OnEvent(const std::string& resource, const WatchEvent& event) {
  if (!event.object) return;
  const k8s::ObjectMeta& meta = MetaOf(*event.object);
  if (uint64_t version = 0; absl::SimpleAtoi(meta.resource_version(), &version)) {
    uint64_t& seen = seen_[resource];
    seen = std::max(seen, version);
    if (!unseen_claim_writes_.empty() && resource == kResourceClaims.plural) {
      const auto write = unseen_claim_writes_.find(Cat(meta.namespace_(), "/", meta.name()));
      if (write != unseen_claim_writes_.end() && version > write->second) unseen_claim_writes_.erase(write);
    }
  }
  const auto* pod = unseen_binds_.empty() ? nullptr : dynamic_cast<const k8s::Pod*>(event.object.get());
  if (pod != nullptr && (event.type == WatchEvent::Type::kDelete || !pod->spec().node_name().empty()))
    unseen_binds_.erase(meta.uid());
}

void Handover::Send(ApiRequest request, ReplyHandler on_reply) {
  const TimePoint now = loop_.Now();
  const auto has_rested = [&](const ResourceType& type) {
    const auto written = written_at_.find(&type);
    return written != written_at_.end() && now - written->second > kRecent;
  };
  // A relist shows no event for an object that was written and deleted meanwhile.
  if (has_rested(kPods)) unseen_binds_.clear();
  if (has_rested(kResourceClaims)) unseen_claim_writes_.clear();
  if (request.verb != Verb::kGet && GivesRoom(*request.type)) written_at_[request.type] = now;
  if (request.type == &kResourceClaims && request.subresource == "status") {
    SendClaimWrite(std::move(request), std::move(on_reply));
    return;
  }
  if (request.subresource != "binding") {
    api_.Send(std::move(request), std::move(on_reply));
    return;
  }
  std::string uid = MetaOf(*request.body).uid();
  unseen_binds_.insert(uid);
  api_.Send(std::move(request),
            [this, uid = std::move(uid), on_reply = std::move(on_reply)](const ApiReply& reply) mutable {
              // The Binder finds out by itself whether a failed bind took effect, before the scheduler has
              // drained.
              if (!reply.ok()) unseen_binds_.erase(uid);
              on_reply(reply);
            });
}

void Handover::SendClaimWrite(ApiRequest request, ReplyHandler on_reply) {
  std::string key = Cat(request.ns, "/", request.name);
  unseen_claim_writes_[key] = seen_[std::string(kResourceClaims.plural)];
  api_.Send(std::move(request),
            [this, key = std::move(key), on_reply = std::move(on_reply)](const ApiReply& reply) mutable {
              // A conflict may be with an earlier try whose reply was lost.
              if (reply.refused() && reply.code != 409) unseen_claim_writes_.erase(key);
              on_reply(reply);
              GoOnIfReady();
            });
}

std::string Handover::Note() const {
  std::map<std::string, uint64_t> versions;
  for (const auto& [type, time] : written_at_) {
    const auto seen = seen_.find(std::string(type->plural));
    if (seen != seen_.end() && loop_.Now() - time <= kRecent + kMaxWait) versions.insert(*seen);
  }
  return absl::StrJoin(versions, " ", absl::PairFormatter("="));
}

void Handover::AfterOwnWrites(Task then) {
  wanted_.clear();
  Await(std::move(then));
}

void Handover::AfterCatchingUp(const std::string& note, Task then) {
  for (const absl::string_view entry : absl::StrSplit(note, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(entry, '=');
    if (uint64_t version = 0; absl::SimpleAtoi(parts.second, &version)) wanted_[parts.first] = version;
  }
  Await(std::move(then));
}

void Handover::Await(Task then) {
  then_ = std::move(then);
  deadline_ = loop_.After(kMaxWait, [this] {
    log::Info("Going on, though the watches have not shown the leader's last writes");
    std::exchange(then_, nullptr)();
  });
  GoOnIfReady();
}

void Handover::GoOnIfReady() {
  if (!then_ || !unseen_binds_.empty() || !unseen_claim_writes_.empty()) return;
  for (const auto& [resource, version] : wanted_) {
    if (seen_[resource] < version) return;
  }
  deadline_.Cancel();
  std::exchange(then_, nullptr)();
}

}  // namespace muster
