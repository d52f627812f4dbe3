#include "plugins/dra/matcher.h"

#include <algorithm>

#include "base/text.h"

namespace muster::dra {
namespace {

// A full cache is emptied, which also rids it of what has gone.
constexpr size_t kMostResults = 900'000;
constexpr size_t kMostMatches = 200'000;
constexpr size_t kMostSurveys = 10'000;

absl::StatusOr<bool> Evaluate(const Expression& expression, const Traits& traits) {
  const absl::StatusOr<cel::Selector>& selector = expression.Compiled();
  if (!selector.ok()) return selector.status();
  if (!expression.exhausted.ok()) return expression.exhausted;
  absl::StatusOr<bool> result = selector->Matches(traits.for_selectors);
  if (absl::IsResourceExhausted(result.status())) expression.exhausted = result.status();
  return result;
}

// Empty if all compile.
std::string CompileError(const Selectors& selectors) {
  for (size_t i = 0; i < selectors.size(); ++i) {
    const absl::Status& status = selectors[i]->Compiled().status();
    if (!status.ok()) return Cat("selector #", i, ": CEL compile error: ", status.message());
  }
  return "";
}

}  // namespace

std::string Unsupported(std::string_view defect) {
  return Cat("uses ", defect, ", which Muster does not support");
}

void Matcher::SetClass(const Symbol& name, ClassPtr device_class) {
  if (device_class) {
    classes_[name] = std::move(device_class);
  } else {
    classes_.erase(name);
  }
  Invalidate();
}

void Matcher::SetRule(const std::string& name, std::shared_ptr<const TaintRule> rule) {
  if (rule) {
    rules_[name] = std::move(rule);
  } else {
    rules_.erase(name);
  }
  Invalidate();
}

void Matcher::Invalidate() {
  matches_.clear();
  surveys_.clear();
  too_slow_.clear();
}

ClassPtr Matcher::FindClass(const Symbol& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : found->second;
}

const Survey& Matcher::SurveyOf(const Requests& requests, Duration time_limit) const {
  if (const auto known = surveys_.find(requests.serial); known != surveys_.end()) return known->second;
  if (surveys_.size() >= kMostSurveys) surveys_.clear();
  Survey& survey = surveys_[requests.serial];
  survey.verdict = Check(requests);
  if (!survey.verdict.passed()) return survey;
  const TimePoint start = loop_.Now();
  bool late = too_slow_.contains(requests.serial);
  inventory_.ForEachShelf([&](const Shelf& shelf) {
    if (late) return;
    Look(requests, shelf, survey);
    late = time_limit > Duration::zero() && loop_.Now() - start > time_limit;
  });
  if (late) {
    too_slow_.insert(requests.serial);
    survey.verdict = Verdict::Invalid("its selectors took longer than filterTimeout");
  }
  return survey;
}

void Matcher::Look(const Requests& requests, const Shelf& shelf, Survey& survey) const {
  bool erring = false;
  for (const Request& request : requests.list) {
    for (const Ask& ask : request.asks) {
      const Matches matches = MatchesOf(ask, shelf);
      erring |= matches.erring != 0;
      survey.wide |= shelf.wide && (matches.selected | matches.erring) != 0;
    }
  }
  if (erring) survey.erring.push_back(&shelf);
}

Verdict Matcher::Check(const Requests& requests) const {
  if (!requests.defect.empty()) return Verdict::Invalid(Cat("it ", Unsupported(requests.defect)));
  int64_t fewest = 0;
  for (const Request& request : requests.list) {
    int64_t fewest_here = INT32_MAX;
    for (const Ask& ask : request.asks) {
      if (Verdict verdict = Check(ask); !verdict.passed())
        return {verdict.code, Cat("request ", ask.name.text(), ": ", verdict.message)};
      fewest_here = std::min(fewest_here, ask.all ? 1 : ask.count);
    }
    fewest += fewest_here;
  }
  if (fewest <= kMostDevices) return Verdict::Success();
  return Verdict::Invalid(Cat("it asks for ", fewest, " devices, and a claim can hold ", kMostDevices));
}

Verdict Matcher::Check(const Ask& ask) const {
  const ClassPtr device_class = FindClass(ask.class_name);
  const std::string title = Cat("device class ", ask.class_name.text());
  if (!device_class) return Verdict::Unresolvable(Cat(title, " does not exist"));
  if (!device_class->defect.empty())
    return Verdict::Invalid(Cat(title, " ", Unsupported(device_class->defect)));
  if (const std::string error = CompileError(device_class->selectors); !error.empty())
    return Verdict::Invalid(Cat(title, ": ", error));
  std::string error = CompileError(ask.selectors);
  return error.empty() ? Verdict::Success() : Verdict::Invalid(std::move(error));
}

Matches Matcher::MatchesOf(const Ask& ask, const Shelf& shelf) const {
  if (const auto known = matches_.find({ask.serial, shelf.serial}); known != matches_.end())
    return known->second;
  if (matches_.size() >= kMostMatches) matches_.clear();
  Matches matches;
  for (size_t i = 0; i < shelf.items.size(); ++i) {
    const Device& device = *shelf.items[i].device;
    const Result result = Select(ask.class_name, ask.selectors, *device.traits);
    if (result == Result::kError) matches.erring |= Bit(i);
    if (result != Result::kTrue) continue;
    if (!ask.capacity.empty() && !Consumption(device.capacity(), ask.capacity)) continue;
    matches.selected |= Bit(i);
    if (device.defect.empty() && Tolerates(ask, device)) matches.usable |= Bit(i);
  }
  return matches_[{ask.serial, shelf.serial}] = matches;
}

bool Matcher::Tolerates(const Ask& ask, const Device& device) const {
  const auto bars = [&](const DeviceTaint& taint) {
    return taint.KeepsClaimsOff() &&
           std::ranges::none_of(ask.tolerations, [&](const auto& each) { return each.Tolerates(taint); });
  };
  return std::ranges::none_of(device.taints, bars) && std::ranges::none_of(rules_, [&](const auto& entry) {
           const TaintRule& rule = *entry.second;
           return rule.Covers(device.id) && bars(rule.taint) &&
                  Select(rule.class_name, rule.selectors, *device.traits) != Result::kFalse;
         });
}

Matcher::Result Matcher::Select(const Symbol& class_name, const Selectors& selectors,
                                const Traits& traits) const {
  if (!class_name.empty()) {
    const auto found = classes_.find(class_name);
    const Result result = found == classes_.end() ? Result::kFalse : RunAll(found->second->selectors, traits);
    if (result != Result::kTrue) return result;
  }
  return RunAll(selectors, traits);
}

Matcher::Result Matcher::RunAll(const Selectors& selectors, const Traits& traits) const {
  for (const auto& expression : selectors) {
    if (const Result result = Run(*expression, traits); result != Result::kTrue) return result;
  }
  return Result::kTrue;
}

Matcher::Result Matcher::Run(const Expression& expression, const Traits& traits) const {
  if (results_.size() >= kMostResults) results_.clear();
  const auto [entry, is_new] = results_.try_emplace({expression.serial, traits.serial}, Result::kError);
  if (is_new) {
    if (const absl::StatusOr<bool> result = Evaluate(expression, traits); result.ok())
      entry->second = *result ? Result::kTrue : Result::kFalse;
  }
  return entry->second;
}

std::string Matcher::ErrorOn(const Ask& ask, const Device& device) const {
  const auto first_error = [&](const Selectors& selectors) -> std::string {
    for (size_t i = 0; i < selectors.size(); ++i) {
      if (Run(*selectors[i], *device.traits) != Result::kError) continue;
      return Cat("selector #", i, " on device ", device.id.ToString(),
                 ": CEL runtime error: ", Evaluate(*selectors[i], *device.traits).status().message());
    }
    return "";
  };
  const std::string of_class = first_error(FindClass(ask.class_name)->selectors);
  return Cat("request ", ask.name.text(), ": ",
             of_class.empty() ? first_error(ask.selectors)
                              : Cat("device class ", ask.class_name.text(), ": ", of_class));
}

}  // namespace muster::dra
