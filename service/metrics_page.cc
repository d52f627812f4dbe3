#include "service/metrics_page.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <sys/resource.h>
#include <unistd.h>

#include "base/metrics.h"

namespace muster::service {
namespace {

// The names that Prometheus's Go client gives them.
const metrics::Counters kProcessCpu("process_cpu_seconds_total", "CPU time, user and system.");
const metrics::Gauges kResidentMemory("process_resident_memory_bytes", "Memory in RAM.");
const metrics::Gauges kVirtualMemory("process_virtual_memory_bytes", "Mapped address space.");
const metrics::Gauges kOpenDescriptors("process_open_fds", "Open file descriptors.");
const metrics::Gauges kMaxDescriptors("process_max_fds", "The limit on open file descriptors.");
const metrics::Gauges kStartTime("process_start_time_seconds", "When the process started, in Unix time.");

const std::chrono::duration<double> kStarted = std::chrono::system_clock::now().time_since_epoch();

double InSeconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
}

void ReadProcessFigures() {
  kStartTime.With().Set(kStarted.count());
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0) {
    static double counted = 0;
    const double used = InSeconds(usage.ru_utime) + InSeconds(usage.ru_stime);
    kProcessCpu.With().Add(used - std::exchange(counted, used));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    kMaxDescriptors.With().Set(static_cast<double>(limit.rlim_cur));
  }
  double mapped_pages = 0;
  double resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages) {
    const auto page_size = static_cast<double>(sysconf(_SC_PAGESIZE));
    kVirtualMemory.With().Set(mapped_pages * page_size);
    kResidentMemory.With().Set(resident_pages * page_size);
  }
  std::error_code error;
  int descriptors = 0;
  for (std::filesystem::directory_iterator each("/proc/self/fd", error); !error && each != end(each);
       each.increment(error)) {
    ++descriptors;
  }
  // One of them is the listing's own.
  if (!error) kOpenDescriptors.With().Set(descriptors - 1);
}

}  // namespace

HttpResponse MetricsPage() {
  ReadProcessFigures();
  return {.body = metrics::Exposition(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace muster::service
