#include "bench/race/contestant.h"

#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

namespace muster::race {

absl::StatusOr<Usage> UsageOf(pid_t pid) {
  clockid_t clock = 0;
  timespec cpu{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &cpu) != 0) {
    return absl::NotFoundError(Cat("cannot read the CPU time of process ", pid));
  }
  std::ifstream status(Cat("/proc/", pid, "/status"));
  for (std::string word; status >> word;) {
    if (double kib = 0; word == "VmHWM:" && status >> kib) {
      return Usage{.cpu_seconds = static_cast<double>(cpu.tv_sec) + (static_cast<double>(cpu.tv_nsec) / 1e9),
                   .peak_mib = kib / 1024};
    }
  }
  return absl::NotFoundError(Cat("cannot read the peak memory of process ", pid));
}

Contestant::Contestant(std::vector<std::string> argv, const std::string& log_path) {
  std::vector<char*> pointers;
  pointers.reserve(argv.size() + 1);
  for (std::string& word : argv) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  pid_ = fork();
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int log = open(log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  execvp(pointers.front(), pointers.data());
  perror(pointers.front());
  _exit(127);
}

Contestant::~Contestant() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Contestant::Running() {
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = -1;
  return pid_ > 0;
}

}  // namespace muster::race
