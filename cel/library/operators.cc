#include <algorithm>
#include <functional>

#include <absl/numeric/int128.h>

#include "base/code_points.h"
#include "cel/compare.h"
#include "cel/library/function.h"

namespace muster::cel {
namespace {

using enum Kind;

absl::int128 Widened(Value integer) {
  return integer.is(kUint) ? absl::int128(integer.as_uint()) : absl::int128(integer.as_int());
}

// Returns `result` as an int, uint or duration, or an overflow error.
Value Narrowed(Workspace& work, Kind kind, absl::int128 result) {
  if (kind == kUint) {
    if (absl::Int128High64(result) != 0) return work.Error("unsigned integer overflow");
    return Value::Uint(static_cast<uint64_t>(result));
  }
  const auto narrow = static_cast<int64_t>(result);
  if (narrow != result) return work.Error("integer overflow");
  return kind == kInt ? Value::Int(narrow) : Value::Duration(narrow);
}

template <typename Operator>
Value OnIntegers(Workspace& work, Arguments args) {
  return Narrowed(work, args[0].kind(), Operator()(Widened(args[0]), Widened(args[1])));
}

template <typename Operator>
Value OnDoubles(Workspace&, Arguments args) {
  return Value::Double(Operator()(args[0].as_double(), args[1].as_double()));
}

Value MultiplyUints(Workspace& work, Arguments args) {
  uint64_t product = 0;
  if (__builtin_mul_overflow(args[0].as_uint(), args[1].as_uint(), &product)) {
    return work.Error("unsigned integer overflow");
  }
  return Value::Uint(product);
}

Value Divide(Workspace& work, Arguments args) {
  return args[1].as_int() == 0 ? work.Error("division by zero") : OnIntegers<std::divides<>>(work, args);
}

Value Remainder(Workspace& work, Arguments args) {
  if (args[1].as_int() == 0) return work.Error("modulus by zero");
  const Value quotient = Divide(work, args);  // The remainder overflows where this does.
  return quotient.failed() ? quotient : OnIntegers<std::modulus<>>(work, args);
}

Value Negate(Workspace& work, Arguments args) { return Narrowed(work, args[0].kind(), -Widened(args[0])); }

template <typename T>
std::span<T> Concatenated(Workspace& work, std::span<const T> a, std::span<const T> b) {
  const std::span<T> both = work.NewArray<T>(a.size() + b.size());
  std::ranges::copy(b, std::ranges::copy(a, both.begin()).out);
  return both;
}

Value ConcatenateTexts(Workspace& work, Arguments args) {
  const std::span<char> text = Concatenated<char>(work, args[0].text(), args[1].text());
  return Value::Text(args[0].kind(), {text.data(), text.size()});
}

Value EqualsOperator(Workspace& work, Arguments args) {
  if (const std::optional<bool> equal = Equal(work, args[0], args[1])) return Value::Bool(*equal);
  return work.Error("no such overload: ", TypeName(args[0].kind()), " == ", TypeName(args[1].kind()));
}

template <bool (*kHolds)(std::partial_ordering)>
Value Relation(Workspace& work, Arguments args) {
  const std::partial_ordering order = Order(args[0], args[1]);
  if (order == std::partial_ordering::unordered) return CannotOrder(work, args[0], args[1]);
  return Value::Bool(kHolds(order));
}

Value SizeOf(Workspace&, Arguments args) {
  return Value::Int(
      static_cast<int64_t>(args[0].is(kString) ? CountCodePoints(args[0].text()) : args[0].size()));
}

void AddArithmetic(Library& library) {
  for (const Kind kind : {kInt, kUint, kDuration}) {
    library.Global("+", {kind, kind}, OnIntegers<std::plus<>>);
    library.Global("-", {kind, kind}, OnIntegers<std::minus<>>);
  }
  for (const Kind kind : {kInt, kUint}) {
    library.Global("/", {kind, kind}, Divide);
    library.Global("%", {kind, kind}, Remainder);
  }
  library.Global("*", {kInt, kInt}, OnIntegers<std::multiplies<>>);
  library.Global("*", {kUint, kUint}, MultiplyUints);
  library.Global("-", {kInt}, Negate);
  library.Global("+", {kDouble, kDouble}, OnDoubles<std::plus<>>);
  library.Global("-", {kDouble, kDouble}, OnDoubles<std::minus<>>);
  library.Global("*", {kDouble, kDouble}, OnDoubles<std::multiplies<>>);
  library.Global("/", {kDouble, kDouble}, OnDoubles<std::divides<>>);
  library.Global("-", {kDouble},
                 [](Workspace&, Arguments args) { return Value::Double(-args[0].as_double()); });
}

}  // namespace

void AddOperators(Library& library) {
  AddArithmetic(library);
  library.Global("+", {kString, kString}, ConcatenateTexts);
  library.Global("+", {kBytes, kBytes}, ConcatenateTexts);
  library.Global("+", {kList, kList}, [](Workspace& work, Arguments args) {
    return Value::List(Concatenated(work, args[0].elements(), args[1].elements()));
  });
  library.Global("!", {kBool}, [](Workspace&, Arguments args) { return Value::Bool(!args[0].as_bool()); });
  library.Global("==", {kAny, kAny}, EqualsOperator);
  library.Global("!=", {kAny, kAny},
                 [](Workspace& work, Arguments args) { return Value::Bool(!Same(work, args[0], args[1])); });
  library.Global("<", {kAny, kAny}, Relation<std::is_lt>);
  library.Global("<=", {kAny, kAny}, Relation<std::is_lteq>);
  library.Global(">", {kAny, kAny}, Relation<std::is_gt>);
  library.Global(">=", {kAny, kAny}, Relation<std::is_gteq>);
  library.Global("in", {kAny, kList}, [](Workspace& work, Arguments args) {
    return Value::Bool(ListContains(work, args[1].elements(), args[0]));
  });
  library.Global("in", {kAny, kMap}, [](Workspace& work, Arguments args) {
    return Value::Bool(FindInMap(work, args[1], args[0]) != nullptr);
  });
  for (const Kind kind : {kString, kBytes, kList, kMap}) {
    library.Global("size", {kind}, SizeOf);
    library.Method("size", {kind}, SizeOf);
  }
}

}  // namespace muster::cel
