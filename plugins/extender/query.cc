#include "plugins/extender/query.h"

#include <algorithm>
#include <limits>

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "framework/plugin/cycle_points.h"

namespace muster::extender {
namespace {

// An extender with a different message for each node would otherwise make the pod's condition huge.
constexpr size_t kMaxReasons = 32;
constexpr std::string_view kPlainRefusal = "node(s) were filtered out by an extender";

}  // namespace

void Answer::Forget(NodeId node) {
  const NodeSet gone(node);
  asked.Subtract(gone);
  passed.Subtract(gone);
  for (Refusal& refusal : refusals) refusal.nodes.Subtract(gone);
}

bool Query::Concerns(const std::deque<Client>& clients, const Pod& pod) {
  // An extender is sent the API server's pod, and may write to it.
  return !pod.stand_in && std::ranges::any_of(clients, [&](const Client& client) {
    const ExtenderConfig& config = client.config();
    return !(config.filter_verb.empty() && config.prioritize_verb.empty()) && client.InterestedIn(pod);
  });
}

Query::Query(QueryContext context, PodPtr pod, const NodeSet& nodes, uint64_t ticket)
    : context_(context),
      pod_(std::move(pod)),
      position_{pod_->spec.priority, ticket},
      answer_{.asked = nodes, .passed = nodes} {
  for (const bool filters : {true, false}) {
    for (size_t index = 0; index < context_.clients.size(); ++index) {
      const Client& client = context_.clients[index];
      const std::string& verb = filters ? client.config().filter_verb : client.config().prioritize_verb;
      if (!verb.empty() && client.InterestedIn(*pod_)) steps_.push_back({index, filters});
    }
  }
}

void Query::Start(std::function<void()> on_answered) {
  on_answered_ = std::move(on_answered);
  if (SkipPointlessSteps()) QueueStep();
}

// Returns false if no step is left.
bool Query::SkipPointlessSteps() {
  // The filters come first, so once one step is pointless all later ones are.
  answered_ = step_ == steps_.size() || !answer_.error.empty() ||
              answer_.passed.Count() < (steps_[step_].filters ? 1U : 2U);
  return !answered_;
}

void Query::QueueStep() {
  Client& client = context_.clients[steps_[step_].client];
  client.query_slots().Acquire(position_, [weak = weak_from_this(), &client] {
    if (const auto self = weak.lock()) {
      self->RunStep(client);
    } else {
      client.query_slots().Release();
    }
  });
}

// The slot is held from here until the extender has answered.
void Query::RunStep(Client& client) {
  if (whole_pod_ != nullptr) {
    Call(client);
    return;
  }
  FetchWholePod(context_.api, *pod_, [weak = weak_from_this(), &client](const absl::StatusOr<Object>& pod) {
    const auto self = weak.lock();
    if (self && pod.ok()) {
      self->whole_pod_ = *pod;
      self->Call(client);
      return;
    }
    if (self) {
      self->answer_.error = std::string(pod.status().message());
      self->FinishStep();
    }
    client.query_slots().Release();
  });
}

void Query::Call(Client& client) {
  const bool filters = steps_[step_].filters;
  const auto request = std::make_shared<const NodesRequest>(RequestFor(client, filters));
  if (request->names.empty()) {
    FinishStep();
    client.query_slots().Release();
    return;
  }
  const auto write = [request] { return WriteNodesRequest(*request); };
  // The next step is queued before the slot is freed, and so goes ahead of queries that have not begun.
  const auto then = [weak = weak_from_this(), &client](const auto& take) {
    return [weak, &client, take](const auto& reply) {
      if (const auto self = weak.lock()) {
        take(*self, reply);
        self->FinishStep();
      }
      client.query_slots().Release();
    };
  };
  const ExtenderConfig& config = client.config();
  if (!filters) {
    client.Call<Priorities>(config.prioritize_verb, write, ReadPriorities,
                            then([&client](Query& self, const absl::StatusOr<Priorities>& reply) {
                              reply.ok() ? self.TakePriorities(*reply) : client.NoteIgnored(reply.status());
                            }));
    return;
  }
  client.Call<FilterReply>(
      config.filter_verb, write,
      [by_name = config.node_cache_capable](std::string_view body) { return ReadFilterReply(body, by_name); },
      then([&client, request](Query& self, const absl::StatusOr<FilterReply>& reply) {
        const absl::Status taken =
            reply.ok() ? self.TakeFilterReply(client, request->names, *reply) : reply.status();
        if (taken.ok()) return;
        if (client.config().ignorable) {
          client.NoteIgnored(taken);
        } else {
          self.answer_.error = std::string(taken.message());
        }
      }));
}

void Query::FinishStep() {
  ++step_;
  if (SkipPointlessSteps()) {
    QueueStep();
    return;
  }
  whole_pod_ = nullptr;
  on_answered_();
}

NodesRequest Query::RequestFor(const Client& client, bool filters) {
  NodesRequest request{.pod = whole_pod_};
  if (!client.config().node_cache_capable) request.nodes.emplace();
  NodeSet unseen;
  answer_.passed.ForEach([&](NodeId node) {
    const std::string& name = context_.cluster.node(node).name.text();
    if (request.nodes) {
      Object whole = context_.nodes.Find(name);
      if (whole == nullptr) {
        unseen.Add(node);
        return;
      }
      request.nodes->push_back(std::move(whole));
    }
    request.names.push_back(name);
  });
  if (filters) {
    // The watch of whole nodes is a moment behind, and wakes the pod when it catches up.
    unseen.ForEach([&](NodeId node) {
      Refuse(node, Verdict::Code::kUnresolvable, "node(s) were too new to be shown to an extender");
    });
    answer_.passed.Subtract(unseen);
  }
  return request;
}

absl::Status Query::TakeFilterReply(const Client& client, const std::vector<std::string>& sent,
                                    const FilterReply& reply) {
  if (!reply.error.empty()) return absl::UnknownError(reply.error);
  const absl::flat_hash_set<std::string_view> offered(sent.begin(), sent.end());
  const absl::flat_hash_set<std::string_view> passed(reply.passed.begin(), reply.passed.end());
  for (const std::string& name : reply.passed) {
    if (offered.contains(name)) continue;
    return absl::UnknownError(Cat("extender ", Quoted(client.config().url_prefix), " passed the node ",
                                  Quoted(name), ", which it was not asked about"));
  }
  answer_.passed.RemoveIf([&](NodeId node) {
    const std::string& name = context_.cluster.node(node).name.text();
    if (passed.contains(name)) return false;
    const auto failure = reply.failed.find(name);
    if (failure == reply.failed.end()) {
      Refuse(node, Verdict::Code::kUnresolvable, kPlainRefusal);
    } else {
      const auto& [why, unresolvable] = failure->second;
      Refuse(node, unresolvable ? Verdict::Code::kUnresolvable : Verdict::Code::kUnschedulable, why);
    }
    return true;
  });
  return absl::OkStatus();
}

// Only differences between nodes matter, so the best gets kMaxScore. That keeps the differences exact even
// for extenders that score outside the customary 0 to 10.
void Query::TakePriorities(const Priorities& priorities) {
  const auto score_of = [&](NodeId node) {
    const auto found = priorities.find(context_.cluster.node(node).name.text());
    return found == priorities.end() ? 0 : found->second;
  };
  int64_t best = std::numeric_limits<int64_t>::min();
  answer_.passed.ForEach([&](NodeId node) { best = std::max(best, score_of(node)); });
  NodeColumn<uint8_t>& scores = answer_.scores[steps_[step_].client];
  scores.Grow(context_.cluster.slots());
  answer_.passed.ForEach([&](NodeId node) {
    scores[node] = static_cast<uint8_t>(kMaxScore - std::min(best - score_of(node), kMaxScore));
  });
}

void Query::Refuse(NodeId node, Verdict::Code code, std::string_view why) {
  std::vector<Answer::Refusal>& refusals = answer_.refusals;
  const auto find = [&] {
    return std::ranges::find_if(refusals, [&](const Answer::Refusal& refusal) {
      return refusal.verdict.code == code && refusal.verdict.message == why;
    });
  };
  if (why.empty() || (refusals.size() >= kMaxReasons && find() == refusals.end())) why = kPlainRefusal;
  const auto same = find();
  if (same == refusals.end()) {
    refusals.push_back({{code, std::string(why)}, NodeSet(node)});
  } else {
    same->nodes.Add(node);
  }
}

}  // namespace muster::extender
