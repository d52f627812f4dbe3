#include "plugins/extender/victim_review.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace muster::extender {
namespace {

class Review : public std::enable_shared_from_this<Review> {
 public:
  using Done = std::function<void(absl::StatusOr<VictimsByNode>)>;

  Review(QueryContext context, const Pod& preemptor, VictimsByNode candidates, Done done)
      : context_(context),
        preemptor_(std::make_shared<const Pod>(preemptor)),
        candidates_(std::move(candidates)),
        done_(std::move(done)) {}

  void AskNext() {
    std::deque<Client>& clients = context_.clients;
    while (next_ < clients.size() && !ReviewsVictims(clients[next_], *preemptor_)) ++next_;
    if (next_ == clients.size() || candidates_.empty()) {
      done_(std::move(candidates_));
      return;
    }
    Client& client = clients[next_++];
    client.query_slots().Acquire({.priority = preemptor_->spec.priority},
                                 [self = shared_from_this(), &client] { self->Fetch(client); });
  }

 private:
  void Fetch(Client& client) {
    std::vector<PodPtr> pods{preemptor_};
    if (!client.config().node_cache_capable) {
      for (const auto& [node, victims] : candidates_)
        std::ranges::copy(victims.pods, std::back_inserter(pods));
    }
    FetchWholePods(context_.api, std::move(pods),
                   [self = shared_from_this(), &client](const absl::StatusOr<WholePods>& whole) {
                     if (whole.ok() && whole->contains(self->preemptor_->uid)) {
                       self->Call(client, *whole);
                       return;
                     }
                     client.query_slots().Release();
                     self->done_(whole.ok() ? absl::NotFoundError("the pod is gone") : whole.status());
                   });
  }

  void Call(Client& client, const WholePods& whole) {
    VictimLists lists;
    for (const auto& [node, victims] : candidates_) {
      NodeVictims& listed = lists[node] = {.budget_violations = victims.budget_violations};
      for (const PodPtr& victim : victims.pods) {
        listed.uids.push_back(victim->uid);
        if (const auto found = whole.find(victim->uid); found != whole.end())
          listed.pods.push_back(found->second);
      }
    }
    client.Call<VictimLists>(
        client.config().preempt_verb,
        [pod = whole.at(preemptor_->uid), lists = std::move(lists),
         by_uid = client.config().node_cache_capable] { return WritePreemptRequest(pod, lists, by_uid); },
        ReadPreemptReply,
        [self = shared_from_this(), &client](const absl::StatusOr<VictimLists>& reply) {
          client.query_slots().Release();
          self->OnReply(client, reply.ok() ? self->Resolve(client, *reply) : reply.status());
        });
  }

  void OnReply(Client& client, absl::StatusOr<VictimsByNode> accepted) {
    if (accepted.ok()) {
      candidates_ = *std::move(accepted);
    } else if (client.config().ignorable) {
      client.NoteIgnored(accepted.status());
    } else {
      done_(accepted.status());
      return;
    }
    AskNext();
  }

  absl::StatusOr<VictimsByNode> Resolve(const Client& client, const VictimLists& lists) const {
    const auto mistake = [&](const std::string& what, const std::string& node) {
      return absl::UnknownError(
          Cat("extender ", Quoted(client.config().url_prefix), " named ", what, " on node ", node));
    };
    VictimsByNode accepted;
    for (const auto& [node, listed] : lists) {
      // On any other node, nobody has checked that the pod would fit.
      if (!candidates_.contains(node) || (listed.uids.empty() && client.config().ignorable)) continue;
      if (listed.uids.empty()) return mistake("no victim", node);
      Victims& victims = accepted[node] = {.budget_violations = listed.budget_violations};
      for (const std::string& uid : listed.uids) {
        const PodPtr victim = FindVictim(node, uid);
        if (victim == nullptr) return mistake(Cat("the unknown victim ", Quoted(uid)), node);
        if (std::ranges::count(victims.pods, victim) == 0) victims.pods.push_back(victim);
      }
      std::ranges::sort(victims.pods, [](const PodPtr& a, const PodPtr& b) {
        return std::tie(b->spec.priority, a->started_at, a->uid) <
               std::tie(a->spec.priority, b->started_at, b->uid);
      });
    }
    return accepted;
  }

  // Looks among the proposed victims, which may have gone since, and then among the node's other pods.
  PodPtr FindVictim(const std::string& node, const std::string& uid) const {
    const auto matches = [&](const PodPtr& pod) { return pod->uid == uid && !pod->promised; };
    const std::vector<PodPtr>& offered = candidates_.at(node).pods;
    if (const auto found = std::ranges::find_if(offered, matches); found != offered.end()) return *found;
    const std::optional<NodeId> id = context_.cluster.Find(Symbol(node));
    if (!id) return nullptr;
    const std::span<const PodPtr> others = context_.cluster.pods(*id);
    const auto found = std::ranges::find_if(others, matches);
    return found == others.end() ? nullptr : *found;
  }

  QueryContext context_;
  PodPtr preemptor_;
  VictimsByNode candidates_;
  Done done_;
  size_t next_ = 0;
};

}  // namespace

bool ReviewsVictims(const Client& client, const Pod& preemptor) {
  return !client.config().preempt_verb.empty() && !preemptor.stand_in && client.InterestedIn(preemptor);
}

void ReviewVictims(QueryContext context, const Pod& preemptor, VictimsByNode candidates,
                   std::function<void(absl::StatusOr<VictimsByNode>)> done) {
  std::make_shared<Review>(context, preemptor, std::move(candidates), std::move(done))->AskNext();
}

}  // namespace muster::extender
