#pragma once

#include <thread>

#include "kube/net/io_loop.h"

namespace muster::kube {

// Runs `loop` on a thread that leaves every signal to the others.
std::thread StartIoThread(IoLoop& loop);

}  // namespace muster::kube
