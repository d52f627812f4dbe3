#include "plugins/gang/owners/spark_executor.h"

#include <algorithm>
#include <cmath>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/text.h"
#include "framework/model/labels.h"
#include "proto/entries.h"

namespace muster::gang {
namespace {

using SparkSpec = k8s::SparkApplication::Spec;

// Parses a Spark size such as "4g" or "512m" into MiB. Returns 0 if it is malformed.
int64_t SparkMebibytes(const std::string& size, char default_unit = 'm') {
  const std::string text = absl::AsciiStrToLower(size);
  const size_t unit = std::min(text.find_first_not_of("0123456789"), text.size());
  const size_t power = std::string_view("bkmgt").find(unit == text.size() ? default_unit : text[unit]);
  if (power == std::string_view::npos) return 0;
  constexpr int64_t kMaxBytes = int64_t{1} << 60;
  const int64_t number = std::min(ParseInt64(text.substr(0, unit)).value_or(0), kMaxBytes >> (10 * power));
  return (number << (10 * power)) >> 20;
}

// The operator passes its fields after sparkConf, so a `field` that is set wins over the property.
std::string Setting(const SparkSpec& spec, std::string_view property, const std::string& field = "",
                    const std::string& fallback = "") {
  if (!field.empty()) return field;
  const std::string* value = FindEntry(spec.spark_conf(), property);
  return value != nullptr ? std::string(absl::StripAsciiWhitespace(*value)) : fallback;
}

int64_t CountSetting(const SparkSpec& spec, std::string_view property, bool has_field, int64_t field) {
  return has_field ? field : ParseInt64(Setting(spec, property)).value_or(0);
}

// What Spark requests for an executor: its heap, an overhead, and what is set aside outside the heap.
int64_t ExecutorMebibytes(const SparkSpec& spec) {
  constexpr double kLargestFactor = 1000;
  const k8s::SparkApplication::Executor& executor = spec.executor();
  const bool python = spec.type() == "Python";
  double factor = 0;
  const std::string stated =
      Setting(spec, "spark.executor.memoryOverheadFactor", "",
              Setting(spec, "spark.kubernetes.memoryOverheadFactor", spec.memory_overhead_factor()));
  if (!absl::SimpleAtod(stated, &factor) || std::isnan(factor) || factor < 0 || factor > kLargestFactor)
    factor = python || spec.type() == "R" ? 0.4 : 0.1;
  const int64_t heap = SparkMebibytes(Setting(spec, "spark.executor.memory", executor.memory(), "1g"));
  const std::string overhead = Setting(spec, "spark.executor.memoryOverhead", executor.memory_overhead());
  const int64_t least_overhead = SparkMebibytes(Setting(spec, "spark.executor.minMemoryOverhead", "", "384"));
  int64_t total =
      heap + (overhead.empty()
                  ? std::max(static_cast<int64_t>(factor * static_cast<double>(heap)), least_overhead)
                  : SparkMebibytes(overhead));
  if (python) total += SparkMebibytes(Setting(spec, "spark.executor.pyspark.memory"));
  if (Setting(spec, "spark.memory.offHeap.enabled") == "true")
    total += SparkMebibytes(Setting(spec, "spark.memory.offHeap.size"), 'b');
  return total;
}

// Sets an entry for each property whose name is `prefix` and then the entry's key.
void AddProperties(const SparkSpec& spec, std::string_view prefix,
                   google::protobuf::RepeatedPtrField<k8s::StringEntry>& entries) {
  for (const k8s::StringEntry& property : spec.spark_conf()) {
    if (!property.key().starts_with(prefix)) continue;
    k8s::StringEntry& entry = *entries.Add() = property;
    entry.mutable_key()->erase(0, prefix.size());
  }
}

}  // namespace

int64_t CountExecutors(const SparkSpec& spec) {
  const k8s::SparkApplication::DynamicAllocation& dynamic = spec.dynamic_allocation();
  int64_t executors = CountSetting(spec, "spark.executor.instances", spec.executor().has_instances(),
                                   spec.executor().instances());
  if (dynamic.enabled() || Setting(spec, "spark.dynamicAllocation.enabled") == "true") {
    executors = std::max({executors,
                          CountSetting(spec, "spark.dynamicAllocation.initialExecutors",
                                       dynamic.has_initial_executors(), dynamic.initial_executors()),
                          CountSetting(spec, "spark.dynamicAllocation.minExecutors",
                                       dynamic.has_min_executors(), dynamic.min_executors())});
  }
  return std::clamp<int64_t>(executors, 0, INT32_MAX);
}

k8s::PodTemplate ExecutorTemplate(const SparkSpec& application) {
  const k8s::SparkApplication::Executor& executor = application.executor();
  k8s::PodTemplate pod = executor.template_();
  k8s::PodSpec& spec = *pod.mutable_spec();
  AddProperties(application, "spark.kubernetes.executor.label.", *pod.mutable_metadata()->mutable_labels());
  AddProperties(application, "spark.kubernetes.executor.annotation.",
                *pod.mutable_metadata()->mutable_annotations());
  AddProperties(application, "spark.kubernetes.node.selector.", *spec.mutable_node_selector());
  spec.mutable_node_selector()->MergeFrom(application.node_selector());
  AddProperties(application, "spark.kubernetes.executor.node.selector.", *spec.mutable_node_selector());
  spec.mutable_node_selector()->MergeFrom(executor.node_selector());
  spec.mutable_tolerations()->MergeFrom(executor.tolerations());
  spec.mutable_affinity()->MergeFrom(executor.affinity());
  if (executor.has_priority_class_name()) spec.set_priority_class_name(executor.priority_class_name());

  k8s::Container& container =
      spec.containers().empty() ? *spec.add_containers() : *spec.mutable_containers(0);
  const auto request = [&](const std::string& name, const std::string& amount) {
    auto& requests = *container.mutable_resources()->mutable_requests();
    const auto found = std::ranges::find(requests, name, &k8s::QuantityEntry::key);
    k8s::QuantityEntry& entry = found == requests.end() ? *requests.Add() : *found;
    entry.set_key(name);
    entry.mutable_value()->set_text(amount);
  };
  const std::string cores =
      Setting(application, "spark.executor.cores", executor.has_cores() ? Cat(executor.cores()) : "", "1");
  request("cpu",
          Setting(application, "spark.kubernetes.executor.request.cores", executor.core_request(), cores));
  request("memory", Cat(ExecutorMebibytes(application), "Mi"));
  if (const std::string vendor = Setting(application, "spark.executor.resource.gpu.vendor"); !vendor.empty())
    request(Cat(vendor, "/gpu"), Setting(application, "spark.executor.resource.gpu.amount", "", "0"));
  if (!executor.gpu().name().empty()) request(executor.gpu().name(), Cat(executor.gpu().quantity()));
  spec.mutable_containers()->MergeFrom(executor.sidecars());
  return pod;
}

}  // namespace muster::gang
