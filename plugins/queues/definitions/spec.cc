#include "plugins/queues/definitions/spec.h"

#include <algorithm>

#include "base/text.h"

namespace muster::queues {

Terms& QueueSpec::TermsOf(const Dimension& dimension) {
  const auto found = std::ranges::find(terms, dimension, &Terms::of);
  return found != terms.end() ? *found : terms.emplace_back(Terms{dimension});
}

const Terms* QueueSpec::FindTerms(const Dimension& dimension) const {
  const auto found = std::ranges::find(terms, dimension, &Terms::of);
  return found != terms.end() ? &*found : nullptr;
}

const Symbol& AnyNamespace() {
  static const Symbol kAny("*");
  return kAny;
}

Symbol KeyOf(QueueDialect dialect, std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"", "volcano/", "kai/", "elasticquota/"});
  return Symbol(Cat(kPrefixes[static_cast<size_t>(dialect)], name));
}

std::string_view NameIn(const Symbol& key) {
  const std::string_view text = key.text();
  return text.substr(text.find('/') + 1);
}

std::string TitleOf(QueueDialect dialect, std::string_view name) {
  constexpr auto kNouns =
      std::to_array<std::string_view>({"queue", "Volcano queue", "KAI queue", "ElasticQuota"});
  return Cat(kNouns[static_cast<size_t>(dialect)], " ", Quoted(name));
}

}  // namespace muster::queues
