#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace muster::check {

enum class Severity : uint8_t {
  kSerious,  // Pods would not start, or would start against a rule that holds today.
  kWarning,  // Muster would decide otherwise, or the input leaves a doubt.
  kNote,
};

enum class Topic : uint8_t { kProfile, kPermission, kRefused, kIgnored, kQueue, kTopology };

// Problems that differ only in names and numbers.
struct Finding {
  size_t CountObjects() const;

  Severity severity = Severity::kNote;
  Topic topic = Topic::kProfile;
  std::string remedy;
  // Each message, with the objects that it is about, such as "Job team-a/train".
  std::map<std::string, std::set<std::string>> objects_by_message;
};

// Something that was not checked.
struct Gap {
  std::string what;
  std::string remedy;
  // Whether the cluster kept it from the user, who therefore has no answer. Files hold what their user chose.
  bool is_denied = false;
};

class Findings {
 public:
  // Names in `message` and `remedy` should be quoted, so that alike findings are grouped. Findings with
  // one `family` are grouped whatever they say.
  void Add(Severity severity, Topic topic, const std::string& object, const std::string& message,
           const std::string& remedy, const std::string& family = "");
  void AddGap(Gap gap) { gaps_.push_back(std::move(gap)); }

  // Returns the most severe first, and within a topic those about the most objects.
  std::vector<const Finding*> Sorted() const;
  int64_t Count(Severity severity) const;
  const std::vector<Gap>& gaps() const { return gaps_; }
  bool is_complete() const;

 private:
  std::map<std::pair<Severity, std::string>, Finding> by_shape_;
  std::vector<Gap> gaps_;
};

}  // namespace muster::check
