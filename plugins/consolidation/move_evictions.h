#pragma once

#include <functional>
#include <list>
#include <string>

#include "framework/victims/evictor.h"
#include "plugins/consolidation/move_ledger.h"

namespace muster::consolidation {

// Evicts the pods of a move through the Eviction API. It first asks for each in a dry run, then stores the
// move, and only then evicts them one at a time. The first refusal ends the move.
class MoveEvictions {
 public:
  // `on_refused` is called with the job's key and the reason, before its move is abandoned.
  MoveEvictions(PluginHost& host, MoveLedger& ledger, std::function<bool(const Pod&)> may_move,
                std::function<void(const std::string& job, const std::string& why)> on_refused)
      : host_(host),
        ledger_(ledger),
        evictor_(host.shared().Get<Evictor>(host)),
        may_move_(std::move(may_move)),
        on_refused_(std::move(on_refused)) {}

  // Also finishes the move of an earlier leader.
  void Run(Move& move);

 private:
  // Asks for the pods that still run, from this position on.
  void DryRun(Move& move, size_t position);
  void EvictNext(Move& move);
  void Evict(Move& move, MovedPod& moved, int tries_left);
  bool MayBegin(const Move& move, const MovedGroup& group) const;
  void Refuse(Move& move, const Pod& pod, const ApiReply& reply);

  PluginHost& host_;
  MoveLedger& ledger_;
  Evictor& evictor_;
  std::function<bool(const Pod&)> may_move_;
  std::function<void(const std::string&, const std::string&)> on_refused_;
  std::list<Timer> retries_;
};

}  // namespace muster::consolidation
