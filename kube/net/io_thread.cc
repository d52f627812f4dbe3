#include "kube/net/io_thread.h"

#include <csignal>

#include <pthread.h>

namespace muster::kube {

std::thread StartIoThread(IoLoop& loop) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread thread([&loop] { loop.Run(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_setname_np(thread.native_handle(), "muster-io");
  return thread;
}

}  // namespace muster::kube
