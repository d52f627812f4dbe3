#include "framework/report/status_writer.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr size_t kStatusWritesInFlight = 16;

}  // namespace

void StatusWriter::Submit(Update update) {
  const auto [found, is_new] =
      entries_.try_emplace(Cat(update.type->plural, update.type->group.empty() ? "" : ".", update.type->group,
                               "/", update.ns, "/", update.name));
  found->second.update = std::move(update);
  found->second.resubmitted = true;
  if (!is_new) return;
  queue_.push_back(found->first);
  Pump();
}

void StatusWriter::Pump() {
  while (in_flight_ < kStatusWritesInFlight && !queue_.empty()) {
    std::string key = std::move(queue_.front());
    queue_.pop_front();
    Entry& entry = entries_.at(key);
    const Update& update = entry.update;
    entry.resubmitted = false;
    std::optional<std::string> patch = update.make_patch();
    if (!patch) {
      entries_.erase(key);
      continue;
    }
    ++in_flight_;
    api_.Send({.verb = update.verb,
               .lane = Lane::kStatus,
               .type = update.type,
               .ns = update.ns,
               .name = update.name,
               .subresource = std::string(update.subresource),
               .patch = *std::move(patch)},
              [this, key = std::move(key), on_written = update.on_written](const ApiReply& reply) {
                if (reply.ok() && on_written) on_written();
                OnReply(key, reply);
              });
  }
}

void StatusWriter::OnReply(const std::string& key, const ApiReply& reply) {
  --in_flight_;
  Entry& entry = entries_.at(key);
  // After a conflict the watch brings the newer version, against which the patch is made again.
  if (!reply.ok() && (reply.code == 409 || !reply.refused())) {
    const Duration delay = 250ms * (1 << std::min(entry.failures++, 4));
    entry.retry = loop_.After(delay, [this, key] {
      queue_.push_back(key);
      Pump();
    });
  } else {
    if (!reply.ok() && reply.code != 404 && loop_.Now() >= next_warning_) {
      next_warning_ = loop_.Now() + 1min;
      log::Warning("Cannot write a status",
                   {{"object", key}, {"code", reply.code}, {"error", reply.message}});
    }
    if (entry.resubmitted) {
      queue_.push_back(key);
    } else {
      entries_.erase(key);
    }
  }
  Pump();
}

}  // namespace muster
