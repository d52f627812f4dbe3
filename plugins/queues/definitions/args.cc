#include "plugins/queues/definitions/args.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <re2/re2.h>

#include "base/document_tree.h"
#include "base/spelling.h"
#include "base/text.h"
#include "plugins/queues/definitions/resource_names.h"
#include "plugins/queues/definitions/tree_check.h"

namespace muster::queues {
namespace {

constexpr size_t kMaxQueues = 20'000;
constexpr double kMaxWeight = 1e6;

// People leave the quotes off numbers, also where the number is a name.
std::string ScalarText(const Field& field) {
  const std::shared_ptr<const document::Value> value = field.tree();
  return value && value->type == document::Value::Type::kNumber ? value->text : field.String();
}

std::string ReadName(const Field& field) {
  // Pods name their queue in a label.
  static const LazyRE2 kLabelValue{"[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?"};
  std::string name = ScalarText(field.Required());
  if (!RE2::FullMatch(name, *kLabelValue))
    field.Fail(Cat("expected up to 63 letters, digits, '-', '_' and '.', as in a label's value, found ",
                   Quoted(name)));
  return name;
}

Duration ReadSpan(const Field& field, Duration fallback) {
  const Duration span = field.GoDuration(fallback);
  if (span < Duration::zero() || span > std::chrono::years(10))
    field.Fail(R"(expected a time from "0s" to ten years, such as "30m")");
  return span;
}

void ReadAmounts(const Field& list, int pool, int64_t Terms::* part, QueueSpec& spec) {
  const std::vector<std::pair<std::string, Field>> entries = list.Entries();
  if (entries.size() > kMaxResourcesOfQueue) {
    list.Fail(Cat("expected at most ", kMaxResourcesOfQueue, " resources, found ", entries.size()));
    return;
  }
  for (const auto& [name, field] : entries) {
    const Symbol resource = CanonicalResource(name);
    if (!IsResourceName(resource.text())) {
      field.Fail(
          Cat("expected a resource such as cpu, memory, nvidia.com/gpu or deviceclass/CLASS",
              DidYouMean(name, {"cpu", "memory", "gpu", "pods", "ephemeral-storage", "nvidia.com/gpu"})));
    }
    const std::string text = ScalarText(field.Required());
    const std::optional<int64_t> amount = ParseAmount(resource, text);
    if (!amount)
      field.Fail(Cat(R"(expected a quantity of 0 or more, such as 8 or "64Gi", found )", Quoted(text)));
    spec.TermsOf({resource, pool}).*part = amount.value_or(0);
  }
}

void ReadTerms(const Field& field, int pool, const std::vector<Pool>& pools, QueueSpec& spec) {
  ReadAmounts(field["guarantee"], pool, &Terms::guarantee, spec);
  ReadAmounts(field["limit"], pool, &Terms::limit, spec);
  for (Terms& terms : spec.terms) {
    if (terms.of.pool == pool) terms.floor = terms.guarantee;
  }
  ReadAmounts(field["floor"], pool, &Terms::floor, spec);
  for (const Terms& terms : spec.terms) {
    const auto expect_at_most = [&](std::string_view name, int64_t amount, std::string_view bound,
                                    int64_t most) {
      if (amount <= most) return;
      field[name].Fail(Cat("expected at most the ", bound, ", ", AmountText(terms.of.resource, most), " ",
                           DimensionText(terms.of, pools), ", found ",
                           AmountText(terms.of.resource, amount)));
    };
    expect_at_most("guarantee", terms.guarantee, "limit", terms.limit);
    expect_at_most("floor", terms.floor, "guarantee", terms.guarantee);
  }
}

void ReadTermsOfPools(const Field& field, const std::vector<Pool>& pools, QueueSpec& spec) {
  for (const auto& [name, terms] : field.Entries()) {
    const auto pool = std::ranges::find(pools, name, &Pool::name);
    if (pool == pools.end()) {
      std::vector<std::string_view> names;
      std::ranges::transform(pools, std::back_inserter(names),
                             [](const Pool& each) { return std::string_view(each.name); });
      terms.Fail(Cat("expected a pool that the args' own `pools` defines", DidYouMean(name, names)));
      return;
    }
    terms.AllowOnly({"guarantee", "limit", "floor"});
    ReadTerms(terms, static_cast<int>(pool - pools.begin()), pools, spec);
  }
}

QueueSpec ReadQueue(const Field& field, const std::vector<Pool>& pools) {
  static const LazyRE2 kNamespace{"[*]|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"};
  field.AllowOnly({"name", "parent", "namespaces", "guarantee", "limit", "weight", "floor", "pools",
                   "minRuntime", "defaultTimeLimit"});
  const std::string name = ReadName(field["name"]);
  QueueSpec spec{.key = Symbol(name),
                 .parent = Symbol(ScalarText(field["parent"])),
                 .title = TitleOf(QueueDialect::kMuster, name),
                 .weight = field["weight"].Number(1)};
  if (!(spec.weight >= 0) || spec.weight > kMaxWeight)
    field["weight"].Fail("expected a number from 0 to 1000000");
  for (const Field& item : field["namespaces"].Items()) {
    const std::string ns = ScalarText(item);
    if (!RE2::FullMatch(ns, *kNamespace))
      item.Fail(Cat(R"(expected a namespace's name, or "*", found )", Quoted(ns)));
    spec.namespaces.emplace_back(ns);
  }
  if (const Field limit = field["defaultTimeLimit"]; limit.present()) {
    spec.default_time_limit = limit.GoDuration({});
    if (spec.default_time_limit <= Duration::zero()) limit.Fail(R"(expected a time above 0, such as "24h")");
  }
  if (field["minRuntime"].present())
    spec.reclaim_min_runtime = spec.preempt_min_runtime = ReadSpan(field["minRuntime"], {});
  ReadTerms(field, kWholeCluster, pools, spec);
  ReadTermsOfPools(field["pools"], pools, spec);
  return spec;
}

std::vector<Pool> ReadPools(const Field& list) {
  std::vector<Pool> pools;
  for (const Field& field : list.Items()) {
    if (pools.size() == kMaxPools) {
      list.Fail(Cat("expected at most ", kMaxPools, " pools"));
      break;
    }
    field.AllowOnly({"name", "nodeSelector"});
    std::string name = ReadName(field["name"]);
    if (std::ranges::count(pools, name, &Pool::name) > 0)
      field["name"].Fail(Cat("expected a unique name, found ", Quoted(name), " again"));
    std::vector<Labels::Entry> labels;
    for (const auto& [key, value] : field["nodeSelector"].Required().Entries()) {
      if (!IsLabelKey(key)) value.Fail("expected a node label's key");
      labels.push_back({Symbol(key), Symbol(ScalarText(value))});
    }
    if (labels.empty()) field["nodeSelector"].Fail("expected at least one node label");
    pools.push_back({std::move(name), Labels(std::move(labels))});
  }
  return pools;
}

void ReadReclaim(const Field& field, QueueArgs& args) {
  const std::vector<std::string_view> dialects{"muster", "volcano", "kai", "elasticQuota"};
  field.AllowOnly(dialects);
  for (size_t i = 0; i < dialects.size(); ++i) {
    const std::string choice = field[dialects[i]].OneOf({"Never", "Guarantee", "FairShare"});
    if (choice == "Never") args.reclaim[i] = ReclaimUpTo::kNothing;
    if (choice == "Guarantee") args.reclaim[i] = ReclaimUpTo::kGuarantee;
    if (choice == "FairShare") args.reclaim[i] = ReclaimUpTo::kFairShare;
  }
}

}  // namespace

std::optional<QueueArgs> ReadQueueArgs(const Field& args) {
  if (!args.present()) return std::nullopt;
  args.AllowOnly({"queues", "pools", "minRuntime", "halfLife", "reclaim"});
  QueueArgs read{.pools = ReadPools(args["pools"])};
  read.min_runtime = ReadSpan(args["minRuntime"], read.min_runtime);
  read.half_life = ReadSpan(args["halfLife"], read.half_life);
  ReadReclaim(args["reclaim"], read);

  const std::vector<Field> fields = args["queues"].Items();
  if (fields.size() > kMaxQueues)
    args["queues"].Fail(Cat("expected at most ", kMaxQueues, " queues, found ", fields.size()));
  absl::flat_hash_set<Symbol> names;
  for (const Field& field : fields) {
    if (!args.status().ok()) return read;
    const QueueSpec& spec = read.queues.emplace_back(ReadQueue(field, read.pools));
    if (!names.insert(spec.key).second)
      field["name"].Fail(Cat("expected a unique name, found ", Quoted(spec.key.text()), " again"));
  }
  for (const Flaw& flaw : FindFlaws(read.queues, read.pools)) {
    const Field& field = fields[flaw.queue];
    (field[flaw.field].present() ? field[flaw.field] : field["pools"])
        .Fail(Cat(read.queues[flaw.queue].title, ": ", flaw.text));
  }
  return read;
}

}  // namespace muster::queues
