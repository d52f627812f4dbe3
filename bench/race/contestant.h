#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <sys/types.h>

namespace muster::race {

struct Usage {
  double cpu_seconds = 0;  // Of all threads, since the start.
  double peak_mib = 0;     // Resident.
};

// Of a process that is still running.
absl::StatusOr<Usage> UsageOf(pid_t pid);

// A program under measurement. It is killed with this object, or with this process.
class Contestant {
 public:
  // A failure to start shows as an early exit, with the cause in the log.
  Contestant(std::vector<std::string> argv, const std::string& log_path);
  Contestant(const Contestant&) = delete;
  Contestant& operator=(const Contestant&) = delete;
  ~Contestant();

  bool Running();
  pid_t pid() const { return pid_; }

 private:
  pid_t pid_ = -1;
};

}  // namespace muster::race
