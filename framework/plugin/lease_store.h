#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "base/document.h"
#include "framework/plugin/host.h"

namespace muster {

// Parses a stored history. One of a later version than `known` is Unimplemented, and a LeaseStore leaves it
// be.
absl::StatusOr<Field> ParseStored(const std::string& text, const std::string& source, int64_t known);

// Keeps a history in an annotation of a Lease of its own, beside the leader's. Nothing is written before
// what is there has been read.
class LeaseStore {
 public:
  struct Content {
    // The Lease's name ends in "-NAME", and the annotation is muster.sched/NAME.
    std::string name;
    std::string title;  // What the log calls it.
    std::function<std::string()> write;
    std::function<absl::Status(const std::string&)> read;
  };

  LeaseStore(PluginHost& host, Content content) : host_(host), content_(std::move(content)) {}

  // Reads the history, once. Call it on the leader.
  void Start();
  // Has the history saved soon. `goes_on` says whether it keeps changing, as while any pod runs.
  void NoteChange(bool goes_on);
  void SaveNow();
  // Saves the history as it is now or later, and then says whether it is stored. It may say no at once.
  void Save(std::function<void(bool)> done);

  // False while units should wait for the history, which is never for long.
  bool ready() const { return !patience_.pending(); }
  bool idle() const { return !is_saving_; }

 private:
  void Load();
  void OnLoaded(const ApiReply& reply);
  void OnSaved(const ApiReply& reply);
  void SaveAfter(Duration delay);
  void Warn(std::string_view what, const std::string& why);
  std::string annotation() const { return "muster.sched/" + content_.name; }
  ApiRequest RequestFor(Verb verb) const;

  PluginHost& host_;
  Content content_;
  bool has_started_ = false;
  bool may_write_ = false;
  bool is_saving_ = false;
  bool has_changed_ = false;
  bool goes_on_ = false;
  // The callers of Save that wait for the next write, and for the one under way.
  std::vector<std::function<void(bool)>> before_write_;
  std::vector<std::function<void(bool)>> during_write_;
  Object lease_;  // As it was last read or written; null if it does not exist.
  size_t last_size_ = 0;
  Timer patience_;
  Timer next_;
  TimePoint next_at_;
  TimePoint next_warning_;
};

}  // namespace muster
