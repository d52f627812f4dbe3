#pragma once

#include <string>

namespace muster {

// Whether a node label's key is one that people give a level of the network, such as example.com/rack.
bool SoundsLikeALevel(const std::string& key);

}  // namespace muster
