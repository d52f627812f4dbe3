#include "plugins/queues/definitions/tree_check.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/spelling.h"
#include "base/text.h"
#include "plugins/queues/definitions/resource_names.h"

namespace muster::queues {
namespace {

std::string_view NameInKey(const Symbol& key) {
  return std::string_view(key.text()).substr(key.text().find('/') + 1);
}

class TreeCheck {
 public:
  TreeCheck(std::span<const QueueSpec> specs, const std::vector<Pool>& pools) : specs_(specs), pools_(pools) {
    for (const QueueSpec& spec : specs) by_key_[spec.key] = &spec;
  }

  std::vector<Flaw> Run() {
    std::vector<Flaw> flaws;
    for (size_t i = 0; i < specs_.size(); ++i) {
      if (std::string text = FlawOfParent(specs_[i], flaws.empty()); !text.empty()) {
        flaws.push_back({i, "parent", std::move(text)});
      } else if (text = FlawOfGuarantee(specs_[i]); !text.empty()) {
        flaws.push_back({i, "guarantee", std::move(text)});
      }
    }
    return flaws;
  }

 private:
  const QueueSpec* ParentOf(const QueueSpec& spec) const {
    const auto found = by_key_.find(spec.parent);
    return found == by_key_.end() ? nullptr : found->second;
  }

  std::string FlawOfParent(const QueueSpec& spec, bool suggests) const {
    if (!spec.parent.empty() && ParentOf(spec) == nullptr) {
      std::vector<std::string_view> names;
      for (const QueueSpec& other : suggests ? specs_ : std::span<const QueueSpec>()) {
        if (other.dialect == spec.dialect && &other != &spec) names.push_back(NameInKey(other.key));
      }
      return Cat("its parent ", Quoted(NameInKey(spec.parent)), " does not exist",
                 DidYouMean(NameInKey(spec.parent), names));
    }
    std::string path = Quoted(NameInKey(spec.key));
    std::vector<const QueueSpec*> seen{&spec};
    for (const QueueSpec* above = ParentOf(spec); above != nullptr; above = ParentOf(*above)) {
      path += Cat(" -> ", Quoted(NameInKey(above->key)));
      if (std::ranges::count(seen, above) > 0) return Cat("its parents form a cycle: ", path);
      if (std::ssize(seen) == kMaxQueueDepth) return Cat("it is more than ", kMaxQueueDepth, " levels deep");
      seen.push_back(above);
    }
    return "";
  }

  // Returns the nearest ancestor that states a guarantee, or else the highest with a limit, into which this
  // queue's must fit.
  std::pair<const QueueSpec*, int64_t> BoundOf(const QueueSpec& spec, const Dimension& dimension) const {
    for (const QueueSpec* above = ParentOf(spec); above != nullptr; above = ParentOf(*above)) {
      const Terms* terms = above->FindTerms(dimension);
      if (terms != nullptr && terms->guarantee > 0 && terms->guarantee != kUnlimited)
        return {above, terms->guarantee};
      // The other schedulers let a limit cut the guarantees below it.
      if (terms != nullptr && terms->limit != kUnlimited && spec.dialect == QueueDialect::kMuster &&
          BoundOf(*above, dimension).first == nullptr)
        return {above, terms->limit};
    }
    return {nullptr, 0};
  }

  std::string FlawOfGuarantee(const QueueSpec& spec) {
    std::vector<std::pair<std::pair<const QueueSpec*, Dimension>, int64_t>> parts;
    for (const Terms& terms : spec.terms) {
      if (terms.guarantee == 0 || terms.guarantee == kUnlimited) continue;
      const auto [above, most] = BoundOf(spec, terms.of);
      if (above == nullptr) continue;
      const int64_t sum = given_out_[{above, terms.of}] + terms.guarantee;
      if (sum > most) {
        const Symbol& resource = terms.of.resource;
        return Cat("with it, the queues under ", above->title, " are guaranteed ", AmountText(resource, sum),
                   " ", DimensionText(terms.of, pools_), ", which is more than that queue's ",
                   AmountText(resource, most));
      }
      parts.push_back({{above, terms.of}, sum});
    }
    for (const auto& [whose, sum] : parts) given_out_[whose] = sum;
    return "";
  }

  std::span<const QueueSpec> specs_;
  const std::vector<Pool>& pools_;
  absl::flat_hash_map<Symbol, const QueueSpec*> by_key_;
  absl::flat_hash_map<std::pair<const QueueSpec*, Dimension>, int64_t> given_out_;
};

}  // namespace

std::vector<Flaw> FindFlaws(std::span<const QueueSpec> specs, const std::vector<Pool>& pools) {
  return TreeCheck(specs, pools).Run();
}

}  // namespace muster::queues
