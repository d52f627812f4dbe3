#include "cel/network.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <arpa/inet.h>

#include "base/text.h"

namespace muster::cel {

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos) return std::nullopt;
  IpAddress ip{.is_v4 = text.find(':') == std::string_view::npos};
  if (inet_pton(ip.is_v4 ? AF_INET : AF_INET6, std::string(text).c_str(), ip.bytes.data()) != 1) {
    return std::nullopt;
  }
  constexpr IpAddress kMapped{.bytes = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}, .is_v4 = false};
  if (ip.Masked(96) == kMapped) return std::nullopt;
  return ip;
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  std::string text = inet_ntop(is_v4 ? AF_INET : AF_INET6, bytes.data(), buffer.data(), buffer.size());
  if (is_v4 || text.find('.') == std::string::npos) return text;
  // The C library still writes ::102:304 as ::1.2.3.4.
  return Cat("::", absl::Hex((bytes[12] * 256) + bytes[13]), ":", absl::Hex((bytes[14] * 256) + bytes[15]));
}

IpAddress IpAddress::Masked(int bits) const {
  IpAddress masked = *this;
  for (uint8_t& byte : masked.bytes) {
    byte &= static_cast<uint8_t>(0xFF00U >> std::clamp(bits, 0, 8));
    bits -= 8;
  }
  return masked;
}

std::optional<Cidr> Cidr::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::optional<IpAddress> ip = IpAddress::Parse(text.substr(0, slash));
  const std::string_view digits = text.substr(slash + 1);
  int length = 0;
  if (!ip || !absl::SimpleAtoi(ToAbsl(digits), &length) || Cat(length) != digits) return std::nullopt;
  if (length < 0 || length > (ip->is_v4 ? 32 : 128)) return std::nullopt;
  return Cidr{*ip, length};
}

std::string Cidr::ToString() const { return Cat(address.ToString(), "/", prefix_length); }

bool Cidr::Contains(const IpAddress& other) const {
  return address.Masked(prefix_length) == other.Masked(prefix_length);
}

}  // namespace muster::cel
