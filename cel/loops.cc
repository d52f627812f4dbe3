#include "cel/loops.h"

#include <algorithm>
#include <vector>

#include "cel/compare.h"
#include "cel/evaluator.h"
#include "cel/logic.h"

namespace muster::cel {
namespace {

class Loop {
 public:
  Loop(const Node& node, std::span<Value> slots, Workspace& work, Value range)
      : node_(node), slots_(slots), work_(work), range_(range) {}

  Value Quantify(bool decisive) {
    Junction junction(decisive);
    for (size_t i = 0; i < range_.size(); ++i) {
      Visit(i);
      if (junction.Add(work_, Body())) break;
    }
    return junction.result();
  }

  Value ExistsOne() {
    size_t count = 0;
    for (size_t i = 0; i < range_.size(); ++i) {
      Visit(i);
      const Value holds = Expecting(work_, Kind::kBool, Body());
      if (holds.failed()) return holds;
      count += holds.as_bool() ? 1 : 0;
    }
    return Value::Bool(count == 1);
  }

  Value ToList() {
    std::vector<Value> elements;
    const Value error = Collect([&](Value result) {
      work_.SpendMemory(sizeof(Value));
      elements.push_back(result);
      return result;
    });
    return error.failed() ? error : Value::List(work_.arena().Copy<Value>(elements));
  }

  Value ToMap() {
    std::vector<Entry> entries;
    const Value error = Collect([&](Value result) {
      const Entry own{slots_[node_.slot], result};
      std::span<const Entry> added(&own, 1);
      if (node_.operation == Operation::kTransformMapEntry) {
        if (!result.is(Kind::kMap)) return Expecting(work_, Kind::kMap, result);
        added = result.entries();
      }
      work_.SpendMemory(added.size(), sizeof(Entry));
      entries.insert(entries.end(), added.begin(), added.end());
      return result;
    });
    if (error.failed()) return error;
    const std::span<Entry> kept = work_.arena().NewArray<Entry>(entries.size());
    std::ranges::copy(entries, kept.begin());
    return MakeMap(work_, kept);
  }

  Value SortBy() {
    if (!range_.is(Kind::kList)) return Expecting(work_, Kind::kList, range_);
    const Value keys = ToList();
    return keys.failed() ? keys : SortedByKeys(work_, range_.elements(), keys.elements());
  }

 private:
  void Visit(size_t i) {
    if (range_.is(Kind::kMap)) {
      slots_[node_.slot] = range_.entries()[i].key;
      if (node_.two_variables) slots_[node_.slot + 1] = range_.entries()[i].value;
    } else if (node_.two_variables) {
      slots_[node_.slot] = Value::Int(static_cast<int64_t>(i));
      slots_[node_.slot + 1] = range_.elements()[i];
    } else {
      slots_[node_.slot] = range_.elements()[i];
    }
  }

  Value Body() { return EvaluateTree(*node_.operands.back(), slots_, work_); }

  // Hands `add` the result for each element that passes the filter. Returns the first error, its own
  // included.
  template <typename Add>
  Value Collect(Add add) {
    const bool only_filters = node_.operation == Operation::kFilter;
    for (size_t i = 0; i < range_.size(); ++i) {
      Visit(i);
      if (only_filters || node_.operands.size() == 3) {
        const Value passes = Expecting(work_, Kind::kBool, EvaluateTree(*node_.operands[1], slots_, work_));
        if (passes.failed()) return passes;
        if (!passes.as_bool()) continue;
      }
      Value result = only_filters ? slots_[node_.slot] : Body();
      if (!result.failed()) result = add(result);
      if (result.failed()) return result;
    }
    return {};
  }

  const Node& node_;
  std::span<Value> slots_;
  Workspace& work_;
  Value range_;
};

}  // namespace

Value EvaluateLoop(const Node& node, std::span<Value> slots, Workspace& work) {
  const Value range = EvaluateTree(*node.operands[0], slots, work);
  if (!range.is(Kind::kList) && !range.is(Kind::kMap)) return Expecting(work, Kind::kList, range);
  Loop loop(node, slots, work, range);
  switch (node.operation) {
    case Operation::kAll:
    case Operation::kExists:
      return loop.Quantify(node.operation == Operation::kExists);
    case Operation::kExistsOne:
      return loop.ExistsOne();
    case Operation::kTransformMap:
    case Operation::kTransformMapEntry:
      return loop.ToMap();
    case Operation::kSortBy:
      return loop.SortBy();
    default:
      return loop.ToList();
  }
}

}  // namespace muster::cel
