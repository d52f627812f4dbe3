#include <optional>
#include <utility>

#include "cel/library/function.h"
#include "cel/quantity.h"
#include "cel/semver.h"

namespace muster::cel {
namespace {

using enum Kind;

Value NewQuantity(Workspace& work, const Quantity& quantity) {
  if (!quantity.exact()) return work.Error("a quantity of 1e28 or more is unsupported");
  return work.NewObject(kQuantity, quantity);
}

std::optional<Quantity> ReadQuantity(Workspace& work, Arguments args) {
  work.Spend(20 + (2 * args[0].size()));
  return Quantity::Parse(args[0].text());
}

Quantity QuantityOf(Value value) {
  return value.is(kInt) ? Quantity(value.as_int()) : value.object<Quantity>();
}

std::optional<Semver> ReadSemver(Workspace& work, Arguments args) {
  work.Spend(20 + args[0].size());
  const bool normalize = args.size() == 2 && args[1].as_bool();
  return normalize ? Semver::ParseNormalized(args[0].text()) : Semver::Parse(args[0].text());
}

Value ToSemver(Workspace& work, Arguments args) {
  std::optional<Semver> version = ReadSemver(work, args);
  if (!version) return work.Error(Quoted(args[0].text()), " is no semantic version");
  work.SpendMemory(version->prerelease.size());
  return work.NewObject(kSemver, *std::move(version));
}

Value IsSemver(Workspace& work, Arguments args) { return Value::Bool(ReadSemver(work, args).has_value()); }

template <uint64_t Semver::* kPart>
Value VersionPart(Workspace&, Arguments args) {
  return Value::Int(static_cast<int64_t>(args[0].object<Semver>().*kPart));
}

int64_t SignOf(std::strong_ordering order) { return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0; }

int64_t CompareObjects(Workspace& work, Arguments args) {
  if (args[0].is(kQuantity)) return SignOf(args[0].object<Quantity>() <=> args[1].object<Quantity>());
  work.Spend(args[0].object<Semver>().prerelease.size() + args[1].object<Semver>().prerelease.size());
  return SignOf(args[0].object<Semver>() <=> args[1].object<Semver>());
}

void AddQuantities(Library& library) {
  library.Global("quantity", {kString}, [](Workspace& work, Arguments args) {
    const std::optional<Quantity> quantity = ReadQuantity(work, args);
    return quantity ? NewQuantity(work, *quantity) : work.Error(Quoted(args[0].text()), " is no quantity");
  });
  library.Global("isQuantity", {kString}, [](Workspace& work, Arguments args) {
    return Value::Bool(ReadQuantity(work, args).has_value());
  });
  for (const CallStyle style : {CallStyle::kGlobal, CallStyle::kMethod}) {
    library.Add(style, "sign", {kQuantity}, [](Workspace&, Arguments args) {
      return Value::Int(SignOf(QuantityOf(args[0]) <=> Quantity()));
    });
  }
  for (const Kind kind : {kQuantity, kInt}) {
    library.Method("add", {kQuantity, kind}, [](Workspace& work, Arguments args) {
      return NewQuantity(work, QuantityOf(args[0]) + QuantityOf(args[1]));
    });
    library.Method("sub", {kQuantity, kind}, [](Workspace& work, Arguments args) {
      return NewQuantity(work, QuantityOf(args[0]) - QuantityOf(args[1]));
    });
  }
  library.Method("isInteger", {kQuantity}, [](Workspace&, Arguments args) {
    return Value::Bool(QuantityOf(args[0]).AsInteger().has_value());
  });
  library.Method("asInteger", {kQuantity}, [](Workspace& work, Arguments args) {
    if (const std::optional<int64_t> integer = QuantityOf(args[0]).AsInteger()) return Value::Int(*integer);
    work.Spend(200);
    return work.Error("the quantity ", QuantityOf(args[0]).ToString(), " is not held as an integer");
  });
  library.Method("asApproximateFloat", {kQuantity},
                 [](Workspace&, Arguments args) { return Value::Double(QuantityOf(args[0]).AsDouble()); });
}

}  // namespace

void AddQuantitiesAndVersions(Library& library) {
  AddQuantities(library);
  library.Global("semver", {kString}, ToSemver);
  library.Global("semver", {kString, kBool}, ToSemver);
  library.Global("isSemver", {kString}, IsSemver);
  library.Global("isSemver", {kString, kBool}, IsSemver);
  library.Method("major", {kSemver}, VersionPart<&Semver::major>);
  library.Method("minor", {kSemver}, VersionPart<&Semver::minor>);
  library.Method("patch", {kSemver}, VersionPart<&Semver::patch>);
  for (const Kind kind : {kQuantity, kSemver}) {
    library.Method("compareTo", {kind, kind},
                   [](Workspace& work, Arguments args) { return Value::Int(CompareObjects(work, args)); });
    library.Method("isLessThan", {kind, kind}, [](Workspace& work, Arguments args) {
      return Value::Bool(CompareObjects(work, args) < 0);
    });
    library.Method("isGreaterThan", {kind, kind}, [](Workspace& work, Arguments args) {
      return Value::Bool(CompareObjects(work, args) > 0);
    });
  }
}

}  // namespace muster::cel
