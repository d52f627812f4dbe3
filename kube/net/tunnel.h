#pragma once

#include <memory>
#include <string>

#include "kube/net/byte_stream.h"
#include "kube/net/url.h"

namespace muster::kube {

// A stream to `target` through `proxy`, to which `lower` leads: by SOCKS5 or by HTTP CONNECT, as its scheme
// says.
std::unique_ptr<ByteStream> NewTunnel(std::unique_ptr<ByteStream> lower, const Url& proxy, const Url& target);

// The value of an Authorization or Proxy-Authorization header.
std::string BasicAuthorization(const std::string& user, const std::string& password);

}  // namespace muster::kube
