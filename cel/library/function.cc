#include "cel/library/function.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "base/check.h"

namespace muster::cel {
namespace {

using OverloadsByCall = std::map<std::tuple<std::string_view, CallStyle, size_t>, std::vector<Overload>>;

const OverloadsByCall& AllOverloads() {
  static const auto* const kAll = [] {
    Library library;
    for (const auto add : {AddOperators, AddConversions, AddStrings, AddFormat, AddRegexes, AddLists,
                           AddOptionals, AddQuantitiesAndVersions, AddNetworks, AddTimes}) {
      add(library);
    }
    auto* all = new OverloadsByCall();
    for (const Overload& one : library.overloads) (*all)[{one.name, one.style, one.arity}].push_back(one);
    return all;
  }();
  return *kAll;
}

bool Accepts(const Overload& overload, Arguments args) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (overload.parameters[i] != Kind::kAny && !args[i].is(overload.parameters[i])) return false;
  }
  return true;
}

// Such as "int + string" or "int.size()".
std::string DescribeCall(const Overload& overload, Arguments args) {
  const bool is_operator = overload.name == "in" || overload.name[0] < 'a';
  if (is_operator && args.size() == 2) {
    return Cat(TypeName(args[0].kind()), " ", overload.name, " ", TypeName(args[1].kind()));
  }
  std::string call;
  if (overload.style == CallStyle::kMethod) {
    call = Cat(TypeName(args[0].kind()), ".");
    args = args.subspan(1);
  }
  call += Cat(overload.name, "(");
  for (size_t i = 0; i < args.size(); ++i) call += Cat(i == 0 ? "" : ", ", TypeName(args[i].kind()));
  return call + ")";
}

}  // namespace

void Library::Add(CallStyle style, std::string_view name, std::initializer_list<Kind> parameters,
                  Implementation body) {
  Check(parameters.size() <= kMaxArguments, "a CEL function has few parameters");
  overloads.push_back({name, style, parameters.size(), {}, body});
  std::ranges::copy(parameters, overloads.back().parameters.begin());
}

std::span<const Overload> FindOverloads(std::string_view name, CallStyle style, size_t arity) {
  const auto found = AllOverloads().find({name, style, arity});
  if (found == AllOverloads().end()) return {};
  return found->second;
}

bool IsFunction(std::string_view name) {
  const auto found = AllOverloads().lower_bound({name, CallStyle::kGlobal, 0});
  return found != AllOverloads().end() && found->second[0].name == name;
}

std::vector<std::string_view> FunctionNames() {
  std::vector<std::string_view> names;
  for (const auto& [call, overloads] : AllOverloads()) names.push_back(overloads[0].name);
  return names;
}

Value CallFunction(Workspace& work, std::span<const Overload> overloads, Arguments args) {
  for (const Value argument : args) {
    if (argument.is_text()) work.SpendOnText(argument.size());
  }
  for (const Overload& overload : overloads) {
    if (Accepts(overload, args)) return overload.implementation(work, args);
  }
  return work.Error("no such overload: ", DescribeCall(overloads[0], args));
}

}  // namespace muster::cel
