#include <vector>

#include "cel/library/function.h"
#include "cel/logic.h"

namespace muster::cel {
namespace {

using enum Kind;

bool IsZeroValue(Value value) {
  constexpr int64_t kStartOfYearOne = -62'135'596'800;
  switch (value.kind()) {
    case kNull:
      return true;
    case kBool:
    case kInt:
    case kUint:
    case kDuration:
      return value.as_int() == 0;
    case kDouble:
      return value.as_double() == 0;
    case kString:
    case kBytes:
    case kList:
    case kMap:
      return value.size() == 0;
    case kTimestamp:
      return value.as_int() == kStartOfYearOne && value.timestamp_nanoseconds() == 0;
    default:
      return false;
  }
}

Value Unwrap(Workspace& work, Arguments args) {
  work.Spend(args[0].size());
  std::vector<Value> present;
  for (const Value element : args[0].elements()) {
    if (!element.is(kOptional)) return Expecting(work, kOptional, element);
    if (element.has_content()) present.push_back(element.content());
  }
  return work.NewList(present);
}

}  // namespace

void AddOptionals(Library& library) {
  library.Global("optional.none", {}, [](Workspace&, Arguments) { return Value::None(); });
  library.Global("optional.of", {kAny},
                 [](Workspace& work, Arguments args) { return work.NewOptional(args[0]); });
  library.Global("optional.ofNonZeroValue", {kAny}, [](Workspace& work, Arguments args) {
    return IsZeroValue(args[0]) ? Value::None() : work.NewOptional(args[0]);
  });
  library.Global("optional.unwrap", {kList}, Unwrap);
  library.Method("unwrapOpt", {kList}, Unwrap);
  library.Method("hasValue", {kOptional},
                 [](Workspace&, Arguments args) { return Value::Bool(args[0].has_content()); });
  library.Method("value", {kOptional}, [](Workspace& work, Arguments args) {
    return args[0].has_content() ? args[0].content() : work.Error("value() of an empty optional");
  });
  library.Method("first", {kList}, [](Workspace&, Arguments args) {
    return args[0].size() == 0 ? Value::None() : Value::Some(&args[0].elements().front());
  });
  library.Method("last", {kList}, [](Workspace&, Arguments args) {
    return args[0].size() == 0 ? Value::None() : Value::Some(&args[0].elements().back());
  });
}

}  // namespace muster::cel
