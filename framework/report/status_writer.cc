#include "framework/report/status_writer.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

}  // namespace

void StatusWriter::Submit(Update update) {
  const auto [found, is_new] =
      entries_.try_emplace(Cat(update.type->plural, update.type->group.empty() ? "" : ".", update.type->group,
                               "/", update.ns, "/", update.name));
  found->second.update = std::move(update);
  found->second.resubmitted = true;
  if (!is_new) return;
  queue_.Push(found->second.update.ns, found->first);
  Pump();
}

void StatusWriter::Pump() {
  while (queue_.CanStart()) {
    std::string key = queue_.Start();
    Entry& entry = entries_.at(key);
    const Update& update = entry.update;
    entry.resubmitted = false;
    std::optional<std::string> patch = update.make_patch();
    if (!patch) {
      queue_.Finish(update.ns);
      entries_.erase(key);
      continue;
    }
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
  Entry& entry = entries_.at(key);
  queue_.Finish(entry.update.ns);
  // After a conflict the watch brings the newer version, against which the patch is made again.
  if (!reply.ok() && (reply.code == 409 || !reply.refused())) {
    const Duration delay = 250ms * (1 << std::min(entry.failures++, 4));
    entry.retry = loop_.After(delay, [this, key] {
      queue_.Push(entries_.at(key).update.ns, key);
      Pump();
    });
  } else {
    if (!reply.ok() && reply.code != 404 && loop_.Now() >= next_warning_) {
      next_warning_ = loop_.Now() + 1min;
      log::Warning("Cannot write a status",
                   {{"object", key}, {"code", reply.code}, {"error", reply.message}});
    }
    if (entry.resubmitted) {
      queue_.Push(entry.update.ns, key);
    } else {
      entries_.erase(key);
    }
  }
  Pump();
}

}  // namespace muster
