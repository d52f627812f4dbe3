#include "cel/semver.h"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/text.h"

namespace muster::cel {
namespace {

// Removes and returns what stands before the first dot, and removes the dot.
std::string_view TakeIdentifier(std::string_view& text) {
  const std::string_view identifier = text.substr(0, text.find('.'));
  text.remove_prefix(std::min(identifier.size() + 1, text.size()));
  return identifier;
}

bool IsNumeral(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isdigit); }

bool ReadVersionNumber(std::string_view text, uint64_t& number) {
  if (!IsNumeral(text) || (text.size() > 1 && text[0] == '0')) return false;
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
}

bool AreIdentifiers(std::string_view text, bool check_numbers) {
  if (text.empty() || text.ends_with('.')) return false;
  while (!text.empty()) {
    const std::string_view identifier = TakeIdentifier(text);
    const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-'; };
    if (identifier.empty() || !std::ranges::all_of(identifier, allowed)) return false;
    uint64_t number = 0;
    if (check_numbers && IsNumeral(identifier) && !ReadVersionNumber(identifier, number)) return false;
  }
  return true;
}

std::strong_ordering ComparePrereleases(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty()) return b.size() <=> a.size();  // A release follows its prereleases.
  // Numbers come before words, and a longer number is a larger one.
  const auto rank = [](std::string_view identifier) {
    return std::pair(IsNumeral(identifier) ? identifier.size() : std::string_view::npos, identifier);
  };
  while (!a.empty() && !b.empty()) {
    const std::strong_ordering order = rank(TakeIdentifier(a)) <=> rank(TakeIdentifier(b));
    if (std::is_neq(order)) return order;
  }
  return a.size() <=> b.size();
}

}  // namespace

std::optional<Semver> Semver::Parse(std::string_view text) {
  Semver version;
  if (const size_t plus = text.find('+'); plus != std::string_view::npos) {
    if (!AreIdentifiers(text.substr(plus + 1), /*check_numbers=*/false)) return std::nullopt;
    text = text.substr(0, plus);
  }
  if (const size_t dash = text.find('-'); dash != std::string_view::npos) {
    version.prerelease = text.substr(dash + 1);
    if (!AreIdentifiers(version.prerelease, /*check_numbers=*/true)) return std::nullopt;
    text = text.substr(0, dash);
  }
  if (!ReadVersionNumber(TakeIdentifier(text), version.major) ||
      !ReadVersionNumber(TakeIdentifier(text), version.minor) || !ReadVersionNumber(text, version.patch)) {
    return std::nullopt;
  }
  return version;
}

std::optional<Semver> Semver::ParseNormalized(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  std::vector<std::string> parts = absl::StrSplit(ToAbsl(text), absl::MaxSplits('.', 2));
  for (std::string& part : parts) {
    if (part.size() <= 1) continue;
    part.erase(0, part.find_first_not_of('0'));
    if (part.empty() || !absl::ascii_isdigit(part[0])) part.insert(0, 1, '0');
  }
  if (parts.size() < 3 && parts.back().find_first_of("+-") != std::string::npos) return std::nullopt;
  parts.resize(3, "0");
  return Parse(absl::StrJoin(parts, "."));
}

std::string Semver::ToString() const {
  return Cat(major, ".", minor, ".", patch, prerelease.empty() ? "" : "-", prerelease);
}

std::strong_ordering Semver::operator<=>(const Semver& other) const {
  const auto order = std::tie(major, minor, patch) <=> std::tie(other.major, other.minor, other.patch);
  return std::is_neq(order) ? order : ComparePrereleases(prerelease, other.prerelease);
}

}  // namespace muster::cel
