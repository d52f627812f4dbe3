#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/simulation/facts.h"

namespace muster::test {

// Judges what the scheduler does by the true state of the cluster, and by what its watches had told it.
class Checker {
 public:
  // By then the last fault's Lease has run out, and every backoff.
  static constexpr int kCalmBegins = Scenario::kStormEnds + 35;

  Checker(const Scenario& scenario, const Facts& truth) : scenario_(scenario), truth_(truth) {}

  // A process that has seen `view` sends the request.
  void OnSent(const ApiRequest& request, const Facts& view);
  // The server has carried it out, and `truth` shows that.
  void OnDone(const ApiRequest& request);
  // The processes have nothing more to do at this instant.
  void OnIdle();
  void OnSecond(int second);
  // The controllers have acted, and the scheduler has not yet.
  void NoteWaiting();

  void Fail(const std::string& why);
  // The first one; empty if there is none.
  const std::string& violation() const { return violation_; }

 private:
  bool Lately(const std::map<int, int>& times, int job) const;
  void OnBindSent(const ApiRequest& request, const Facts& view);
  void CheckBound(const std::string& name);
  void CheckEviction(const std::string& name);
  void CheckPreemptorIsKnown(const std::string& name, const Facts& view);
  void NoteSurvivors(int job);
  void CheckEvictionsEnd();
  void CheckDevices();

  const Scenario& scenario_;
  const Facts& truth_;
  int second_ = 0;
  int nominee_at_ = 0;
  std::string violation_;
  // By pod UID and node: the other scheduler's pods that ours had seen when it first sent that bind.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> known_at_bind_;
  // By job and pod name: when the pod was last running, or had a bind sent.
  std::map<int, std::map<std::string, int>> placed_at_;
  std::set<int> jobs_binding_;
  // By job: when it last waited, was short of its minimum, and did not both wait and fit.
  std::map<int, int> waited_at_;
  std::map<int, int> short_at_;
  std::map<int, int> stuck_since_;
  // By job: when a bind, and a deletion, was last sent for it.
  std::map<int, int> bind_sent_at_;
  std::map<int, int> deletion_sent_at_;
  // By pod UID: since when an eviction has left it in a gang that is too small, and since when it is marked.
  std::map<std::string, int> survivor_since_;
  std::map<std::string, int> marked_since_;
};

}  // namespace muster::test
