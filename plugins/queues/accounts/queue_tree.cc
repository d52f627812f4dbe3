#include "plugins/queues/accounts/queue_tree.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "plugins/queues/definitions/resource_names.h"
#include "plugins/queues/definitions/tree_check.h"

namespace muster::queues {
namespace {

// Pods can invent users, so a namespace has only so many in one queue, and of those only some may be idle.
constexpr size_t kMaxUsers = 1000;
constexpr size_t kMaxIdleMembers = 500;
// A past use below this part of the cluster no longer matters.
constexpr double kNegligibleShare = 1e-9;

void VisitBelow(Account& account, const std::function<void(Account&)>& visit) {
  for (Account* child : account.children) {
    visit(*child);
    VisitBelow(*child, visit);
  }
}

void ResetSums(Account& account) {
  account.levels.clear();
  for (Tally& tally : account.tallies)
    tally.used = tally.held = tally.terminating = tally.non_preemptible = tally.waiting = 0;
  for (const auto& [name, member] : account.members) ResetSums(*member);
}

Quota& QuotaOf(Account& queue, const Dimension& dimension) {
  const auto found = std::ranges::find(queue.quotas, dimension, &Quota::of);
  return found != queue.quotas.end() ? *found
                                     : queue.quotas.emplace_back(Quota{.of = dimension, .inherited = true});
}

// Sets the queue's quotas as they are stated. Those of its children are set.
void StateQuotas(Account& queue) {
  queue.quotas.clear();
  if (!queue.is_valid()) return;
  for (const Terms& terms : queue.spec->terms) {
    // A parent without a bound would be entitled to everything, so it only passes its children's on.
    const bool inherits = !queue.subqueues.empty() && (terms.guarantee == 0 || terms.guarantee == kUnlimited);
    const int64_t guarantee = inherits ? 0 : terms.guarantee;
    queue.quotas.push_back(
        {terms.of, guarantee, guarantee, inherits ? 0 : terms.floor, terms.limit, inherits});
  }
  for (const Account* child : queue.subqueues) {
    for (const Quota& part : child->quotas) {
      if (part.stated_guarantee == 0 || part.stated_guarantee == kUnlimited) continue;
      if (Quota& whole = QuotaOf(queue, part.of); whole.inherited)
        whole.guarantee = whole.stated_guarantee =
            std::min(whole.guarantee + part.stated_guarantee, kMaxAmount);
    }
  }
}

struct Promised {
  absl::flat_hash_map<Dimension, Sum> guaranteed;
  absl::flat_hash_map<Dimension, Sum> by_profile;  // The part of that which the profile's queues have.
  absl::flat_hash_map<Dimension, Sum> withheld;
};

Promised PromisedBelow(const Account& parent) {
  Promised sums;
  for (const Account* child : parent.subqueues) {
    for (const Quota& quota : child->quotas) {
      if (quota.guarantee != kUnlimited) sums.guaranteed[quota.of] += quota.guarantee;
      if (child->spec->dialect == QueueDialect::kMuster) sums.by_profile[quota.of] += quota.guarantee;
      const Terms* terms = child->spec->FindTerms(quota.of);
      if (terms != nullptr && terms->withheld > 0) sums.withheld[quota.of] += terms->withheld;
    }
  }
  return sums;
}

}  // namespace

QueueTree::QueueTree(const QueueArgs& args) : args_(args), foreign_(std::make_unique<Account>()) {
  foreign_->queue = foreign_.get();
  outside_ = &QueueOf({});
}

void QueueTree::Rebuild(std::vector<QueueSpec> objects) {
  std::vector<QueueSpec> specs = args_.queues;
  std::ranges::move(objects, std::back_inserter(specs));
  for (const Flaw& flaw : FindFlaws(specs, args_.pools)) {
    QueueSpec& spec = specs[flaw.queue];
    if (spec.problem.empty()) spec.problem = flaw.text;
    if (flaw.field == "parent") spec.parent = {};
  }

  ResetSums(*foreign_);
  ResetSums(root_);
  for (const auto& [key, queue] : queues_) {
    ResetSums(*queue);
    std::erase_if(queue->children, [](const Account* child) { return child->kind == Account::Kind::kQueue; });
    queue->spec.reset();
    queue->problem.clear();
    queue->quotas.clear();
    queue->subqueues.clear();
    queue->namespaces.reset();
    queue->is_bounded = false;
    queue->parent = &root_;
  }
  std::vector<Account*> in_order;
  absl::flat_hash_map<Symbol, std::vector<Account*>> children;
  for (QueueSpec& spec : specs) {
    Account& queue = *in_order.emplace_back(&QueueOf(spec.key));
    queue.standing.number = in_order.size();
    children[spec.parent].push_back(&queue);
    queue.spec = std::move(spec);
  }
  root_.children.clear();
  root_.subqueues.clear();
  defined_.clear();
  for (const auto& [key, queue] : queues_) {
    if (!queue->spec) root_.children.push_back(queue.get());
  }
  for (Account* top : std::vector(children[Symbol()])) Link(*top, root_, children);
  for (Account* queue : defined_)
    queue->has_rivals = queue->parent->has_rivals || queue->parent->subqueues.size() > 1;
  NoteNamespaces(in_order);
  NoteResources();
}

void QueueTree::Link(Account& queue, Account& parent,
                     const absl::flat_hash_map<Symbol, std::vector<Account*>>& children) {
  const QueueSpec& spec = *queue.spec;
  queue.parent = &parent;
  parent.children.push_back(&queue);
  parent.subqueues.push_back(&queue);
  defined_.push_back(&queue);
  queue.problem = spec.problem.empty() ? parent.problem : Cat(spec.title, " is invalid: ", spec.problem);
  queue.namespaces = spec.namespaces.empty() ? parent.namespaces
                                             : std::make_shared<absl::flat_hash_set<Symbol>>(
                                                   spec.namespaces.begin(), spec.namespaces.end());
  queue.is_open_to_others = !queue.namespaces || queue.namespaces->contains(AnyNamespace());
  if (const auto below = children.find(queue.key); below != children.end()) {
    for (Account* child : below->second) Link(*child, queue, children);
  }
}

void QueueTree::NoteNamespaces(const std::vector<Account*>& queues) {
  homes_.clear();
  // A leaf's own list comes before an ancestor's, and the profile before an object that a tenant may have
  // made.
  const auto precedence = [](const Account& queue) {
    return queue.spec->dialect == QueueDialect::kElasticQuota ? 2 : queue.subqueues.empty() ? 0 : 1;
  };
  for (const int wanted : {0, 1, 2}) {
    for (Account* queue : queues) {
      if (precedence(*queue) != wanted) continue;
      Account* leaf = queue;
      const auto inherits = [](const Account* child) { return child->spec->namespaces.empty(); };
      for (auto next = std::ranges::find_if(leaf->subqueues, inherits); next != leaf->subqueues.end();
           next = std::ranges::find_if(leaf->subqueues, inherits))
        leaf = *next;
      for (const Symbol& ns : queue->spec->namespaces) homes_.try_emplace(ns, leaf);
    }
  }
}

void QueueTree::NoteResources() {
  named_.clear();
  governed_.clear();
  absl::flat_hash_set<QueueDialect> dialects;
  absl::flat_hash_set<QueueDialect> with_devices;
  for (const Account* queue : defined_) {
    if (!queue->is_valid()) continue;
    const QueueDialect dialect = queue->spec->dialect;
    dialects.insert(dialect);
    for (const Terms& terms : queue->spec->terms) {
      named_.insert(terms.of);
      if (terms.guarantee == 0) continue;
      governed_.emplace(dialect, terms.of.resource);
      if (IsDevice(terms.of.resource)) with_devices.insert(dialect);
    }
  }
  for (const QueueDialect dialect : dialects) {
    // Fair shares of accelerators are reclaimed even where nobody is guaranteed any.
    if (args_.ReclaimOf(dialect) == ReclaimUpTo::kFairShare && !with_devices.contains(dialect))
      governed_.emplace(dialect, GpuResource());
  }
}

void QueueTree::Scale(Capacities capacities) {
  capacities_ = std::move(capacities);
  for (Account* queue : std::views::reverse(defined_)) StateQuotas(*queue);
  ScaleChildren(root_);
  for (Account* queue : defined_) {
    ScaleChildren(*queue);
    queue->is_bounded =
        queue->parent->is_bounded ||
        std::ranges::any_of(queue->quotas, [](const Quota& quota) { return quota.limit != kUnlimited; });
  }
}

void QueueTree::ScaleChildren(const Account& parent) {
  Promised promised = PromisedBelow(parent);
  const auto scaled = [&](const Account& child, const Dimension& dimension, int64_t amount) {
    const Quota* above = parent.FindQuota(dimension);
    const auto capacity = capacities_.find(dimension);
    Sum total = above != nullptr                ? above->guarantee
                : capacity != capacities_.end() ? capacity->second
                                                : kUnlimited;
    // Queue objects share what the profile's queues leave, so that no object can dilute those.
    Sum wanted = promised.by_profile[dimension];
    if (child.spec->dialect != QueueDialect::kMuster) {
      total = std::max<Sum>(total - wanted, 0);
      wanted = promised.guaranteed[dimension] - wanted;
    }
    return amount == kUnlimited || wanted <= total ? amount
                                                   : static_cast<int64_t>(Sum(amount) * total / wanted);
  };
  for (Account* child : parent.subqueues) {
    for (Quota& quota : child->quotas) {
      quota.guarantee = scaled(*child, quota.of, quota.guarantee);
      quota.floor = scaled(*child, quota.of, quota.floor);
    }
    if (!child->is_valid() || child->spec->dialect != QueueDialect::kVolcano) continue;
    for (const auto& [dimension, sum] : promised.withheld) {
      const Terms* own = child->spec->FindTerms(dimension);
      const int64_t others = scaled(*child, dimension, Saturated(sum - (own != nullptr ? own->withheld : 0)));
      const Quota* above = parent.FindQuota(dimension);
      const int64_t total = std::min(above != nullptr ? above->limit : kUnlimited, CapacityOf(dimension));
      // On a cluster with none of the resource, the job must stay one for which an autoscaler buys nodes.
      if (others == 0 || total == 0) continue;
      int64_t& limit = QuotaOf(*child, dimension).limit;
      limit = std::clamp<int64_t>(total - others, 0, limit);
    }
  }
}

int64_t QueueTree::CapacityOf(const Dimension& dimension) const {
  const auto found = capacities_.find(dimension);
  return found == capacities_.end() ? 0 : found->second;
}

Account* QueueTree::Find(const Symbol& key) const {
  const auto found = queues_.find(key);
  return found != queues_.end() && found->second->spec ? found->second.get() : nullptr;
}

Account& QueueTree::QueueOf(const Symbol& key) {
  std::unique_ptr<Account>& queue = queues_[key];
  if (queue) return *queue;
  queue = std::make_unique<Account>(Account{.key = key, .parent = &root_});
  queue->queue = queue.get();
  // The queues that are defined get lower numbers.
  queue->standing.number = (uint64_t{1} << 32U) + ++accounts_made_;
  root_.children.insert(std::ranges::upper_bound(root_.children, queue->standing, {}, &Account::standing),
                        queue.get());
  // It goes last until the next numbering.
  queue->place = {UINT32_MAX, UINT32_MAX};
  return *queue;
}

Account& QueueTree::MemberOf(Account& parent, Account::Kind kind, const Symbol& name) {
  std::unique_ptr<Account>& member = parent.members[name];
  if (member) return *member;
  member = std::make_unique<Account>(Account{
      .kind = kind, .key = name, .parent = &parent, .queue = parent.queue, .past_as_of = parent.past_as_of});
  member->standing.number = ++accounts_made_;
  parent.children.insert(std::ranges::upper_bound(parent.children, member->standing, {}, &Account::standing),
                         member.get());
  if (kind == Account::Kind::kUser) {
    member->turn = std::make_shared<FairTurn>(parent.queue->place);
    parent.queue->turns.push_back(member->turn.get());
    MarkDirty(*member);
  }
  return *member;
}

Account& QueueTree::UserOf(Account& queue, const Symbol& ns, const Symbol& user) {
  // Outside the queues, nobody takes turns.
  const bool has_users = !queue.key.empty();
  Account& of_namespace = MemberOf(queue, Account::Kind::kNamespace, has_users ? ns : Symbol());
  const bool has_room = of_namespace.members.size() < kMaxUsers || of_namespace.members.contains(user);
  return MemberOf(of_namespace, Account::Kind::kUser, has_users && has_room ? user : Symbol());
}

Account* QueueTree::HomeOf(const Symbol& ns) const {
  auto found = homes_.find(ns);
  if (found == homes_.end()) found = homes_.find(AnyNamespace());
  return found == homes_.end() ? nullptr : found->second;
}

void QueueTree::MarkDirty(Account& user) {
  for (Account* account = &user; account != nullptr && !account->dirty; account = account->parent) {
    account->dirty = true;
    dirty_.push_back(account);
  }
}

std::vector<Account*> QueueTree::TakeDirty() {
  for (Account* account : dirty_) account->dirty = false;
  return std::exchange(dirty_, {});
}

void QueueTree::ForEach(const std::function<void(Account&)>& visit) { VisitBelow(root_, visit); }

bool QueueTree::DropIdleMembers(Account& account) const {
  absl::flat_hash_set<const Account*> dropped;
  size_t idle = 0;
  // The last in the fair order have the most past use.
  for (Account* child : std::views::reverse(account.children)) {
    if (child->kind == Account::Kind::kQueue || !DropIdleMembers(*child)) continue;
    const auto matters = [&](const Tally& tally) {
      return tally.past > kNegligibleShare * static_cast<double>(CapacityOf(tally.of));
    };
    if (!child->members.empty()) continue;
    if (++idle > kMaxIdleMembers || child->kind == Account::Kind::kNamespace ||
        std::ranges::none_of(child->tallies, matters))
      dropped.insert(child);
  }
  absl::flat_hash_set<const FairTurn*> turns;
  for (const Account* child : dropped) turns.insert(child->turn.get());
  if (!turns.empty())
    std::erase_if(account.queue->turns, [&](const FairTurn* turn) { return turns.contains(turn); });
  std::erase_if(account.children, [&](const Account* child) { return dropped.contains(child); });
  absl::erase_if(account.members, [&](const auto& member) { return dropped.contains(member.second.get()); });
  return !account.dirty && account.charges == 0 && account.turn.use_count() <= 1;
}

void QueueTree::DropIdle() {
  absl::erase_if(queues_, [&](const auto& entry) {
    Account& queue = *entry.second;
    if (!DropIdleMembers(queue) || queue.spec || &queue == outside_ || !queue.members.empty()) return false;
    std::erase(root_.children, &queue);
    return true;
  });
}

}  // namespace muster::queues
