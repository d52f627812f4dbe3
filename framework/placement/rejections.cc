#include "framework/placement/rejections.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "framework/placement/failure.h"

namespace muster {
namespace {

constexpr std::string_view kGaveUp = "the search gave up at its work limit";

Wording WordingOf(std::string lead, const Miss* unfit) {
  return {std::move(lead), unfit != nullptr ? unfit->diagnosis->Summary() : ""};
}

std::vector<Miss> UnfitOf(const Failure& failure) {
  std::vector<Miss> unfit;
  std::ranges::copy_if(failure.misses, std::back_inserter(unfit),
                       [](const Miss& miss) { return miss.fault.passed(); });
  return unfit;
}

std::string JoinRefusals(const Failure& failure) { return absl::StrJoin(failure.refusals, "; "); }

bool HasOneAnswer(const Unit& unit, const Failure& failure) {
  return unit.gang && (unit.needed > 0 || failure.stage || !unit.gang->root.subgroups.empty());
}

std::string LeadOfPod(const Failure& failure) {
  return failure.gave_up ? std::string(kGaveUp) : JoinRefusals(failure);
}

std::string LeadOfGang(const Failure& failure) {
  const std::string& name = failure.group->name;
  const std::string count = Cat(failure.fitting, " of ", failure.fitting + failure.lack, " fit");
  std::string lead;
  if (failure.gave_up) {
    lead = Cat(kGaveUp, " when ", count, name.empty() ? "" : " in ", name);
  } else if (!failure.refusals.empty()) {
    lead = JoinRefusals(failure);
  } else {
    lead = Cat(name, name.empty() ? "" : ": ", count);
    if (const std::string shortage = ShortageOf(failure); !shortage.empty())
      lead += Cat(": short of ", shortage);
  }
  return lead;
}

Verdict ExplainGang(const Failure& failure, const std::string& addendum) {
  const auto faulty =
      std::ranges::find_if(failure.misses, [](const Miss& miss) { return !miss.fault.passed(); });
  if (faulty != failure.misses.end() && std::ssize(UnfitOf(failure)) < failure.lack) {
    // More room would not be enough, so the member's error is reported instead.
    return {faulty->fault.code, Cat("member ", faulty->pod->name, ": ", faulty->fault.message)};
  }
  return WordingOf(LeadOfGang(failure), failure.FirstUnfit()).With(addendum);
}

}  // namespace

Verdict Wording::With(const std::string& addendum) const {
  const std::string rest = Cat(nodes, nodes.empty() || addendum.empty() ? "" : " ", addendum);
  return Verdict::Unschedulable(Cat(lead, lead.empty() || rest.empty() ? "" : ". ", rest));
}

std::optional<Wording> SharedWordingOf(const Unit& unit, const Failure& failure) {
  if (!std::ranges::all_of(failure.misses, [](const Miss& miss) { return miss.fault.passed(); }) ||
      failure.stage)
    return std::nullopt;
  if (unit.gang && !HasOneAnswer(unit, failure)) return std::nullopt;
  return WordingOf(unit.gang ? LeadOfGang(failure) : LeadOfPod(failure), failure.FirstUnfit());
}

std::string ShortageOf(const Failure& failure) {
  const std::vector<Miss> unfit = UnfitOf(failure);
  if (unfit.empty() || std::ssize(unfit) < failure.lack) return "";
  std::vector<std::string> parts;
  for (const Symbol& resource : unfit[0].diagnosis->ScarceResources()) {
    int64_t total = 0;
    for (const Miss& miss : std::span(unfit).first(failure.lack)) {
      const int64_t asked =
          resource == PodsResource() ? 1 : AmountOf(miss.pod->spec.requests.amounts, resource);
      total = std::min(total + asked, 64 * kMaxAmount);
    }
    parts.push_back(Cat(FormatAmount(resource, total), " ", resource.text()));
  }
  return absl::StrJoin(parts, " and ");
}

std::vector<Rejection> ExplainFailure(const Unit& unit, const Failure& failure, const std::string& addendum) {
  if (HasOneAnswer(unit, failure)) return RejectAll(unit, ExplainGang(failure, addendum));

  // The members are independent, and each has its own answer.
  const std::string lead = LeadOfPod(failure);
  if (failure.misses.size() < unit.ready.size())
    return RejectAll(unit, WordingOf(lead, failure.FirstUnfit()).With(addendum));
  std::vector<Rejection> rejections;
  const Diagnosis* last = nullptr;
  Symbol message;
  for (const Miss& miss : failure.misses) {
    if (miss.pod->expected) continue;
    if (!miss.fault.passed()) {
      rejections.push_back({miss.pod, miss.fault.code, Symbol(miss.fault.message)});
      continue;
    }
    if (std::exchange(last, miss.diagnosis.get()) != miss.diagnosis.get())
      message = Symbol(WordingOf(lead, &miss).With(addendum).message);
    rejections.push_back({miss.pod, Verdict::Code::kUnschedulable, message});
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
