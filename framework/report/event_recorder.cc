#include "framework/report/event_recorder.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/text_table.h"
#include "proto/codec/arena_object.h"
#include "proto/event.pb.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr size_t kEventsInFlight = 64;
constexpr int kEventAttempts = 12;
// The API server's limits.
constexpr size_t kMaxNoteLength = 1024;
constexpr size_t kMaxNameLength = 253;
constexpr size_t kMaxInstanceLength = 128;

const metrics::Counters kDroppedEvents("muster_events_dropped_total",
                                       "Kubernetes events that were never written.");

std::string EventName(std::string_view name, int64_t unix_nanos) {
  const std::string suffix = Cat(".", absl::Hex(unix_nanos));
  name = name.substr(0, kMaxNameLength - suffix.size());
  return Cat(name.substr(0, name.find_last_not_of(".-") + 1), suffix);
}

std::string NamespaceOfEvent(const Symbol& ns) { return ns.empty() ? "default" : ns.text(); }

void ReferTo(const Symbol& ns, const std::string& name, const std::string& uid, const std::string& version,
             k8s::ObjectReference& reference) {
  reference.set_api_version("v1");
  reference.set_kind(ns.empty() ? "Node" : "Pod");
  reference.set_namespace_(ns.text());
  reference.set_name(name);
  reference.set_uid(uid);
  reference.set_resource_version(version);
}

}  // namespace

void EventRecorder::Record(const Kind& kind, const Pod& pod, std::string_view note, PodPtr related) {
  // An event can refer only to what the API server has.
  if (pod.stand_in) return;
  Enqueue({.kind = &kind,
           .reporter = (related ? *related : pod).spec.scheduler_name,
           .ns = pod.ns,
           .name = pod.name,
           .uid = pod.uid,
           .version = pod.resource_version,
           .related = related && !related->stand_in ? std::move(related) : nullptr},
          note);
}

void EventRecorder::Record(const Kind& kind, const Node& node, const Symbol& reporter,
                           std::string_view note) {
  Enqueue({.kind = &kind, .reporter = reporter, .name = node.name.text(), .uid = node.uid}, note);
}

void EventRecorder::Enqueue(Entry entry, std::string_view note) {
  if (queue_.size() >= limit_) {
    Drop("too many are queued");
    return;
  }
  // The time is part of the Event's name, so no two events may share it.
  last_unix_nanos_ = std::max(last_unix_nanos_ + 1, absl::ToUnixNanos(loop_.WallNow()));
  entry.unix_nanos = last_unix_nanos_;
  entry.note = Symbol(Truncated(Printable(note), kMaxNoteLength));
  queue_.push_back(std::move(entry));
  Pump();
}

Object EventRecorder::ToEvent(const Entry& entry) const {
  auto event = NewArenaObject<896>(k8s::Event::default_instance());
  event->mutable_metadata()->set_namespace_(NamespaceOfEvent(entry.ns));
  event->mutable_metadata()->set_name(EventName(entry.name, entry.unix_nanos));
  event->mutable_event_time()->set_seconds(entry.unix_nanos / 1'000'000'000);
  event->mutable_event_time()->set_nanos(
      static_cast<int32_t>(entry.unix_nanos % 1'000'000'000 / 1000 * 1000));
  event->set_reporting_controller(entry.reporter.text());
  event->set_reporting_instance(Cat(entry.reporter.text(), "-", instance_).substr(0, kMaxInstanceLength));
  event->set_type(std::string(entry.kind->type));
  event->set_reason(std::string(entry.kind->reason));
  event->set_action(std::string(entry.kind->action));
  event->set_note(entry.note.text());
  ReferTo(entry.ns, entry.name, entry.uid, entry.version, *event->mutable_regarding());
  if (const PodPtr& related = entry.related) {
    ReferTo(related->ns, related->name, related->uid, related->resource_version, *event->mutable_related());
  }
  return event;
}

void EventRecorder::Pump() {
  for (; in_flight_ < kEventsInFlight && !queue_.empty() && !pause_.pending(); queue_.pop_front()) {
    Entry& entry = queue_.front();
    ApiRequest request{.verb = Verb::kCreate,
                       .lane = Lane::kEvent,
                       .type = &kEvents,
                       .ns = NamespaceOfEvent(entry.ns),
                       .body = ToEvent(entry)};
    ++in_flight_;
    api_.Send(std::move(request), [this, entry = std::move(entry)](const ApiReply& reply) mutable {
      OnReply(std::move(entry), reply);
    });
  }
}

void EventRecorder::OnReply(Entry entry, const ApiReply& reply) {
  --in_flight_;
  // A conflict is our own event, whose first reply was lost.
  if (!reply.ok() && reply.code != 409) {
    if (reply.refused() || ++entry.failures == kEventAttempts) {
      Drop(reply.message);
    } else {
      queue_.push_back(std::move(entry));
      pause_ = loop_.After(2s, [this] { Pump(); });
    }
  }
  Pump();
}

void EventRecorder::Drop(std::string_view why) {
  ++dropped_;
  kDroppedEvents.With().Add();
  if (loop_.Now() < next_warning_) return;
  next_warning_ = loop_.Now() + 1min;
  log::Warning("Dropping events", {{"cause", why}, {"droppedSoFar", dropped_}});
}

}  // namespace muster
