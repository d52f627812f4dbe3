#include "framework/queue/wait_index.h"

#include <algorithm>

#include "base/text.h"
#include "framework/plugin/scheduler_internals.h"

namespace muster {
namespace {

bool WasTried(const WaitIndex::Wait& wait) { return !wait.shape.kinds.empty(); }

}  // namespace

bool WaitIndex::Before::operator()(const Line* a, const Line* b) const {
  if (a->listed_as == b->listed_as) return a->whole == nullptr && b->whole != nullptr;
  return order.Before(*a->listed_as, a->rank, *b->listed_as, b->rank);
}

bool WaitIndex::Shorter::operator()(const Waiter* a, const Waiter* b) const {
  const auto key = [](const Unit& unit) { return std::tie(unit.run.seconds, unit.created_at, unit.arrival); };
  return key(a->queued->unit) < key(b->queued->unit);
}

bool WaitIndex::Line::has_many_lengths() const {
  return !by_length.empty() &&
         (*by_length.begin())->queued->unit.run.seconds != (*by_length.rbegin())->queued->unit.run.seconds;
}

void WaitIndex::Add(QueuedUnit& unit, Wait wait) {
  Line& line = LineFor(unit, wait);
  Waiter& waiter = waiters_[&unit] = {&unit, std::move(wait), &line};
  tried_waiters_ += WasTried(waiter.wait) ? 1 : 0;
  NoteClaims(waiter);
  for (const size_t plugin : waiter.wait.awaited_plugins) Listen(line, plugin);
  for (const size_t plugin : waiter.wait.shape.wide_filters) Listen(line, plugin);
  for (const WaitCondition& condition : waiter.wait.conditions) Listen(line, condition.plugin);
  Unlist(line);
  line.waiters.Insert(&waiter);
  line.by_length.insert(&waiter);
  if (!line.shortest && line.has_many_lengths()) {
    line.shortest = std::make_unique<Line>(Line{.profile = line.profile,
                                                .waiters = {order_, order_version_, 1},
                                                .whole = &line,
                                                .offers_seen = line.offers_seen});
  }
  if (&line.first() == &waiter && IsDue(line)) RefreshIfFew(line, &unit);
  for (Line* speaker : {&line, line.shortest.get()}) {
    if (speaker == nullptr || &speaker->first() != &waiter) continue;
    // It has just been tried, and those that it speaks for would do no better.
    speaker->offers_seen = offers_.end();
    speaker->hinted = false;
    speaker->late_hint.Cancel();
  }
  Relist(line);
}

WaitIndex::Line& WaitIndex::LineFor(const QueuedUnit& unit, const Wait& wait) {
  const bool shares = !wait.shape.key.empty() && wait.conditions.empty();
  const std::string key = shares ? Cat("shape:", wait.shape.key)
                                 : Cat("unit:", unit.profile->scheduler_name.text(), ":", unit.unit.arrival);
  const Symbol& ns = unit.members.begin()->second.pod->ns;
  Line& line =
      lines_.try_emplace(key, Line{key, unit.profile, {order_, order_version_, 1}, ns}).first->second;
  line.spans_namespaces = line.spans_namespaces || line.ns != ns;
  return line;
}

void WaitIndex::Listen(Line& line, size_t plugin) {
  if (std::ranges::count(line.plugins, plugin) > 0) return;
  line.plugins.push_back(plugin);
  by_plugin_[&line.profile->plugins[plugin]].insert(&line);
}

void WaitIndex::NoteClaims(Waiter& waiter) {
  const auto note = [&](const Symbol& claim) {
    if (by_claim_[claim].insert(waiter.queued).second) waiter.claims.push_back(claim);
  };
  const auto note_devices = [&](const PodPtr& pod) {
    for (const PodClaim& entry : pod->spec.resource_claims) {
      const Symbol name = entry.claim_name.empty() ? entry.generated.value_or(Symbol()) : entry.claim_name;
      if (!name.empty()) note(Symbol(Cat(pod->ns.text(), "/", name.text())));
    }
  };
  for (const PodPtr& pod : waiter.queued->unit.ready) {
    for (const PodVolume& volume : pod->spec.volumes) note(volume.id);
    note_devices(pod);
  }
  std::ranges::for_each(waiter.queued->unit.blocked, note_devices);
}

void WaitIndex::Remove(QueuedUnit& unit) {
  const auto found = waiters_.find(&unit);
  if (found == waiters_.end()) return;
  Waiter& waiter = found->second;
  for (const Symbol& claim : waiter.claims) {
    const auto users = by_claim_.find(claim);
    users->second.erase(&unit);
    if (users->second.empty()) by_claim_.erase(users);
  }
  tried_waiters_ -= WasTried(waiter.wait) ? 1 : 0;
  Line& line = *waiter.line;
  Unlist(line);
  line.waiters.Erase(&waiter);
  line.by_length.erase(&waiter);
  waiters_.erase(found);
  Relist(line);
}

void WaitIndex::Reshape(QueuedUnit& unit, UnitShape shape, NodeSet nodes) {
  const auto found = waiters_.find(&unit);
  if (found == waiters_.end()) return;
  const auto is_hinted = [](const Line& line) { return line.hinted || line.late_hint.pending(); };
  Wait wait = found->second.wait;
  wait.shape = std::move(shape);
  const OfferCheck::Answer answer =
      check_.Run({unit.unit, *unit.profile, wait.shape, wait.awaited_plugins, false}, {std::move(nodes)});
  const bool was_hinted = is_hinted(*found->second.line);
  Remove(unit);
  // Add takes the unit for one that has just been tried, and would drop the hints of its new line.
  const bool is_due =
      was_hinted || answer == OfferCheck::Answer::kWorthTrying || is_hinted(LineFor(unit, wait));
  Add(unit, std::move(wait));
  if (is_due) Hint(unit);
}

void WaitIndex::EndTurn(const QueuedUnit& unit) {
  const auto turn = woken_for_.extract(&unit);
  if (!turn) return;
  turn.mapped()->woken = nullptr;
  Relist(turn.mapped()->root());
}

void WaitIndex::Unlist(Line& line) {
  UnlistOne(line);
  if (line.shortest) UnlistOne(*line.shortest);
}

void WaitIndex::UnlistOne(Line& line) {
  if (!line.place) return;
  if (next_ == *line.place) ++next_;
  in_order_.erase(*line.place);
  line.place.reset();
}

void WaitIndex::Relist(Line& line) {
  if (!line.waiters.empty()) {
    ListOne(line);
    if (line.has_many_lengths()) ListOne(*line.shortest);
  } else if (line.woken == nullptr && (!line.shortest || line.shortest->woken == nullptr)) {
    for (const size_t plugin : line.plugins) by_plugin_[&line.profile->plugins[plugin]].erase(&line);
    lines_.erase(lines_.find(line.key));
  }
}

void WaitIndex::ListOne(Line& line) {
  if (line.woken != nullptr || !WasTried(line.first().wait)) return;
  if (!line.place) {
    NoteRank(line);
    line.place = in_order_.insert(&line).first;
  }
  if (!IsDue(line)) return;
  if (next_ == in_order_.end() || Before{order_}(&line, *next_)) next_ = *line.place;
  listener_.on_work();
}

void WaitIndex::NoteRank(Line& line) {
  line.listed_as = &line.first().queued->unit;
  line.rank = QueueOrder::RankOf(*line.listed_as);
}

void WaitIndex::Resort() {
  if (std::exchange(sorted_at_, order_version_) == order_version_) return;
  std::vector<Line*> lines(in_order_.begin(), in_order_.end());
  in_order_.clear();
  for (Line* line : lines) NoteRank(*line);
  std::ranges::sort(lines, Before{order_});
  for (Line* line : lines) line->place = in_order_.insert(in_order_.end(), line);
  next_ = in_order_.begin();
}

bool WaitIndex::WakeNext(const Unit* limit) {
  if (next_ != in_order_.end()) Resort();
  for (; next_ != in_order_.end(); ++next_) {
    Line& line = **next_;
    if (!IsDue(line)) continue;
    QueuedUnit& first = *line.first().queued;
    if (limit != nullptr && order_(*limit, first.unit)) return false;
    if (!Consider(line)) continue;
    UnlistOne(line);
    line.woken = &first;
    woken_for_[&first] = &line;
    listener_.wake(first);
    return true;
  }
  if (woken_for_.empty()) offers_.Clear();
  return false;
}

bool WaitIndex::holds_up_other_namespaces() const {
  return std::ranges::any_of(woken_for_,
                             [](const auto& turn) { return turn.second->root().spans_namespaces; });
}

bool WaitIndex::Consider(Line& line) {
  const Waiter& first = line.first();
  if (line.whole != nullptr && (&first == &line.whole->first() || !holds_.has_placeholders())) return false;
  if (line.offers_seen < offers_.end()) {
    // Others of its queue may have used up the guarantee, by which reservations give way to it.
    if (const Quotas* quotas = line.profile->quotas->active;
        quotas != nullptr && first.queued->unit.within_guarantee())
      quotas->Refresh(first.queued->unit);
    const OfferCheck::Answer answer = check_.Run({first.queued->unit, *line.profile, first.wait.shape,
                                                  line.root().plugins, line.root().waiters.size() > 1},
                                                 offers_.Since(line.offers_seen));
    if (answer == OfferCheck::Answer::kWorthTrying) return true;
    // Only holds tell the shortest from the first.
    if (answer == OfferCheck::Answer::kNoRoom && line.shortest &&
        line.shortest->offers_seen >= line.offers_seen)
      line.shortest->offers_seen = offers_.end();
    line.offers_seen = offers_.end();
    if (answer == OfferCheck::Answer::kOutdated) line.hinted = true;
    if (answer == OfferCheck::Answer::kTooLittle) RefreshIfFew(line, nullptr);
  }
  if (line.hinted && loop_.Now() < first.wait.deaf_until) {
    line.hinted = false;
    line.late_hint = loop_.After(first.wait.deaf_until - loop_.Now(), [this, &line] { Hint(line); });
  }
  return line.hinted;
}

void WaitIndex::RefreshIfFew(const Line& line, const QueuedUnit* except) const {
  if (tried_waiters_ > kShortBacklog) return;
  line.waiters.ForEach([&](const Waiter* waiter) {
    if (waiter->queued != except) listener_.refresh(*waiter->queued);
  });
}

void WaitIndex::Offer(NodeId node, bool is_remade) {
  if (in_order_.empty() && woken_for_.empty()) return;
  offers_.Add(node, is_remade);
  next_ = in_order_.begin();
  listener_.on_work();
}

void WaitIndex::Hint(const QueuedUnit& unit) {
  if (const auto found = waiters_.find(&unit); found != waiters_.end()) Hint(*found->second.line);
}

void WaitIndex::Hint(Line& line) {
  if (!line.waiters.empty() && !WasTried(line.first().wait)) {
    // A unit that has not been tried has no turn to wait for, and is alone in its line.
    listener_.wake(*line.first().queued);
    return;
  }
  line.hinted = true;
  if (line.shortest) line.shortest->hinted = true;
  Relist(line.root());
}

void WaitIndex::HintAll(const Profile::Instance& plugin, absl::FunctionRef<bool(const Pod&)> helps) {
  const auto listeners = by_plugin_.find(&plugin);
  if (listeners == by_plugin_.end()) return;
  std::vector<Line*> helped;
  for (Line* line : listeners->second) {
    if (line->hinted || line->waiters.empty()) continue;
    const Wait& wait = line->first().wait;
    const auto helps_kind = [&](const UnitShape::Kind& kind) { return helps(*kind.sample); };
    const auto meets = [&](const WaitCondition& condition) {
      return &line->profile->plugins[condition.plugin] == &plugin && helps(*condition.pod);
    };
    if (std::ranges::any_of(wait.shape.kinds, helps_kind) || std::ranges::any_of(wait.conditions, meets))
      helped.push_back(line);
  }
  for (Line* line : helped) Hint(*line);
}

void WaitIndex::OnEvent(const ClusterEvent& event) {
  if (lines_.empty()) return;
  for (const auto& [plugin, lines] : by_plugin_) {
    for (const RequeueHint& hint : plugin->hints) {
      if (hint.kind == event.kind)
        HintAll(*plugin, [&](const Pod& pod) { return !hint.helps || hint.helps(pod, event); });
    }
  }
}

void WaitIndex::Requeue(const Profile& profile, size_t plugin, const std::function<bool(const Pod&)>& helps) {
  HintAll(profile.plugins[plugin], [&](const Pod& pod) { return !helps || helps(pod); });
}

void WaitIndex::RequeueUsersOf(const Symbol& claim) {
  const auto users = by_claim_.find(claim);
  if (users == by_claim_.end()) return;
  for (QueuedUnit* unit : std::vector(users->second.begin(), users->second.end())) listener_.wake(*unit);
}

}  // namespace muster
