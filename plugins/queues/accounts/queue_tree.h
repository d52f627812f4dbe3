#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "plugins/queues/accounts/account.h"

namespace muster::queues {

// How much there is of each dimension. One that is missing is not known.
using Capacities = absl::flat_hash_map<Dimension, int64_t>;

// Owns the accounts. They outlive changes to the queues, and go only in DropIdle.
class QueueTree {
 public:
  explicit QueueTree(const QueueArgs& args);

  // Links the accounts as the profile and `objects` define the queues. All their sums are reset.
  void Rebuild(std::vector<QueueSpec> objects);
  // Works out the queues' quotas on a cluster of this size.
  void Scale(Capacities capacities);

  bool empty() const { return defined_.empty(); }
  const QueueArgs& args() const { return args_; }
  Account& root() { return root_; }
  const Account& root() const { return root_; }
  // The accounts of this scheduler's pods that are in no queue, and of other schedulers'. The second is not
  // below the root.
  Account& outside() const { return *outside_; }
  Account& foreign() const { return *foreign_; }
  // The queues that are defined, each before its children.
  std::span<Account* const> defined() const { return defined_; }
  const Capacities& capacities() const { return capacities_; }
  // Returns 0 if it is not known.
  int64_t CapacityOf(const Dimension& dimension) const;

  // Returns null unless the queue is defined.
  Account* Find(const Symbol& key) const;
  // Returns the queue's account, defined or not. An empty key gives outside().
  Account& QueueOf(const Symbol& key);
  Account& UserOf(Account& queue, const Symbol& ns, const Symbol& user);
  // Returns the queue of the namespace's pods that name none; null if there is none.
  Account* HomeOf(const Symbol& ns) const;
  // Whether some queue lists the namespace by its name.
  bool Lists(const Symbol& ns) const { return homes_.contains(ns); }

  // Whether the queues of this dialect compete for the resource: some queue is guaranteed it.
  bool IsGoverned(QueueDialect dialect, const Symbol& resource) const {
    return governed_.contains(std::pair(dialect, resource));
  }
  // Whether any queue has terms for the dimension.
  bool IsNamed(const Dimension& dimension) const { return named_.contains(dimension); }
  const absl::flat_hash_set<Dimension>& named() const { return named_; }

  // Notes that the sums of a user's account, and so of its ancestors, may have changed.
  void MarkDirty(Account& user);
  std::vector<Account*> TakeDirty();

  // Visits every account below the root, each before its children.
  void ForEach(const std::function<void(Account&)>& visit);
  // Deletes the accounts that nothing uses or defines, and whose past no longer matters.
  void DropIdle();

 private:
  void Link(Account& queue, Account& parent,
            const absl::flat_hash_map<Symbol, std::vector<Account*>>& children);
  void NoteNamespaces(const std::vector<Account*>& queues);
  void NoteResources();
  void ScaleChildren(const Account& parent);
  bool DropIdleMembers(Account& account) const;
  Account& MemberOf(Account& parent, Account::Kind kind, const Symbol& name);

  const QueueArgs& args_;
  Account root_{.kind = Account::Kind::kRoot};
  absl::flat_hash_map<Symbol, std::unique_ptr<Account>> queues_;
  std::unique_ptr<Account> foreign_;
  Account* outside_ = nullptr;
  std::vector<Account*> defined_;
  absl::flat_hash_map<Symbol, Account*> homes_;
  absl::flat_hash_set<std::pair<QueueDialect, Symbol>> governed_;
  absl::flat_hash_set<Dimension> named_;
  Capacities capacities_;
  std::vector<Account*> dirty_;
  uint64_t accounts_made_ = 0;
};

}  // namespace muster::queues
