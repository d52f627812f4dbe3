#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/plugin/node_supply.h"
#include "framework/plugin/prospects.h"
#include "framework/plugin/quotas.h"
#include "plugins/provisioning/request_store.h"

namespace muster::provisioning {

// Decides, for one profile, which gangs get a request for nodes, and when one has failed.
class Provisioner final : public NodeSupply {
 public:
  // Construct it along with the plugin. `args` must outlive it.
  Provisioner(const Args& args, PluginHost& host);

  void StartLeading() { store_.StartLeading(); }

  Notice Missed(const Unit& unit) override;
  void Forget(const std::string& key) override;
  std::optional<Order> OrderFor(const std::string& key) const override;

 private:
  struct Open {
    Request request;
    Demand demand;
    RequestStatus status;
    TimePoint since;  // When the status came to its phase.
    bool has_other_domains = false;
    std::optional<Symbol> queue;
  };
  // A job that has a request, or has had one that failed.
  struct Job {
    std::string key;
    std::optional<Open> open;
    int64_t attempts = 0;
    int failures = 0;
    std::vector<Labels::Entry> tried;  // The domains that have failed since the last backoff.
    TimePoint not_before;
    std::string failure;
    bool is_retry_due = false;
    // Ordinary scale-up may buy for its pods while it backs off.
    bool falls_back = false;
  };

  struct Crowded {
    Symbol ns;
    std::pair<int64_t, int64_t> turn;  // The lowest goes first.
  };

  size_t OpenIn(const Symbol& ns) const;
  void RequeueCrowded();
  Notice Ask(const Unit& unit, const std::string& id);
  Notice NoticeFor(const Job& job) const;
  // Whether the unit is within its quota even once the other requests have their nodes.
  bool IsWithinQuota(const Unit& unit, WhatIf& what_if) const;
  void OnChange(const std::string& id);
  void Review(const std::string& id, Job& job);
  // Says why the request is given up; empty if it is not.
  std::string FailureOf(const Open& open) const;
  void Fail(const std::string& id, Job& job, std::string why);
  void Close(const std::string& id, Job& job, std::string_view outcome);
  void ReviewSoon();

  const Args& args_;
  PluginHost& host_;
  const Accelerators& accelerators_;
  const QuotaSlot& quotas_;
  RequestStore store_;
  std::map<std::string, Job> jobs_;           // By Request::job.
  absl::flat_hash_map<Symbol, size_t> open_;  // By namespace.
  // The keys of the units that wait for the API, or for the quota that other requests will use.
  std::set<std::string> deferred_;
  // The units whose namespace has too many requests, by key.
  absl::flat_hash_map<std::string, Crowded> crowded_;
  TimePoint last_answer_;
  Timer review_;
};

}  // namespace muster::provisioning
