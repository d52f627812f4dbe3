#include "framework/cycle/attempt.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster {
namespace {

std::string WithAddendum(const Diagnosis& diagnosis, const std::string& addendum) {
  return addendum.empty() ? diagnosis.Summary() : Cat(diagnosis.Summary(), " ", addendum);
}

// ": short of 8 nvidia.com/gpu": what the members still missing from the minimum ask of the scarce resources.
std::string Shortage(std::span<const Miss> missing) {
  std::vector<std::string> parts;
  for (const Symbol& resource : missing[0].diagnosis->ScarceResources()) {
    int64_t total = 0;
    for (const Miss& miss : missing) {
      const int64_t asked =
          resource == PodsResource() ? 1 : AmountOf(miss.pod->spec.requests.amounts, resource);
      total = std::min(total + asked, 64 * kMaxAmount);
    }
    parts.push_back(Cat(FormatAmount(resource, total), " ", resource.text()));
  }
  return parts.empty() ? "" : Cat(": short of ", absl::StrJoin(parts, " and "));
}

Verdict ExplainGang(const Unit& unit, const Attempt& attempt, const std::string& addendum) {
  const size_t fitting = unit.placed.size() + attempt.plan.size();
  const std::string count = Cat(fitting, " of ", unit.gang->min_count, " fit");
  if (attempt.out_of_steps)
    return Verdict::Unschedulable(Cat("the search gave up at its work limit when ", count));

  const size_t short_by = unit.Needed() - attempt.plan.size();
  std::vector<Miss> unfit;
  std::ranges::copy_if(attempt.misses, std::back_inserter(unfit),
                       [](const Miss& miss) { return miss.fault.passed(); });
  if (unfit.size() < short_by) {
    // More room would not be enough.
    const auto faulty =
        std::ranges::find_if(attempt.misses, [](const Miss& miss) { return !miss.fault.passed(); });
    if (faulty == attempt.misses.end()) return Verdict::Unschedulable(count);
    return {faulty->fault.code, Cat("member ", faulty->pod->name, ": ", faulty->fault.message)};
  }
  return Verdict::Unschedulable(Cat(count, Shortage(std::span(unfit).first(short_by)), ". ",
                                    WithAddendum(*unfit[0].diagnosis, addendum)));
}

}  // namespace

std::vector<Rejection> ExplainFailure(const Unit& unit, const Attempt& attempt, const std::string& addendum) {
  if (unit.gang && unit.Needed() > 0) return RejectAll(unit, ExplainGang(unit, attempt, addendum));
  if (attempt.out_of_steps)
    return RejectAll(unit, Verdict::Unschedulable("the search gave up at its work limit"));

  std::vector<Rejection> rejections;
  const Diagnosis* last = nullptr;
  Symbol summary;
  for (const Miss& miss : attempt.misses) {
    if (!miss.fault.passed()) {
      rejections.push_back({miss.pod, miss.fault.code, Symbol(miss.fault.message)});
      continue;
    }
    if (std::exchange(last, miss.diagnosis.get()) != miss.diagnosis.get()) {
      summary = Symbol(WithAddendum(*miss.diagnosis, addendum));
    }
    rejections.push_back({miss.pod, Verdict::Code::kUnschedulable, summary});
  }
  return rejections;
}

std::vector<Rejection> RejectAll(const Unit& unit, const Verdict& verdict) {
  const Symbol message(unit.gang ? Cat(unit.gang->title, ": ", verdict.message) : verdict.message);
  std::vector<Rejection> rejections;
  rejections.reserve(unit.ready.size());
  for (const PodPtr& pod : unit.ready) rejections.push_back({pod, verdict.code, message});
  return rejections;
}

}  // namespace muster
