#include "plugins/gang/owners/owner_index.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "base/log.h"
#include "base/text.h"
#include "framework/cluster/mirror.h"
#include "framework/model/from_wire.h"
#include "framework/plugin/quota_inputs.h"
#include "framework/plugin/scheduler_internals.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/kinds/kinds.h"
#include "proto/meta.pb.h"
#include "proto/unavailable.h"

namespace muster::gang {
namespace {

// A watch that is further behind than this is being listed again, which regroups all pods.
constexpr int64_t kMaxOwnerLagSeconds = 60;
constexpr Duration kAskAgainAfter = std::chrono::seconds(5);
// This is enough for a Job of a JobSet of a TrainJob, and ends a cycle.
constexpr size_t kMaxOwnerDepth = 3;

bool IsMark(std::string_view key) {
  return key.starts_with("muster.sched/") || key == Keys().volcano_min_member.text() ||
         key == Keys().kai_min_member.text() || key == "kueue.x-k8s.io/max-exec-time-seconds";
}

Labels MarksFromWire(const google::protobuf::RepeatedPtrField<k8s::StringEntry>& wire) {
  std::vector<Labels::Entry> marks;
  for (const k8s::StringEntry& entry : wire) {
    if (IsMark(entry.key())) marks.push_back({Symbol(entry.key()), Symbol(entry.value())});
  }
  return Labels(std::move(marks));
}

bool HasMarks(const OwnerObject* object) {
  return object != nullptr && !(object->marks.empty() && object->label_marks.empty());
}

// Such an owner only carries out what its controller says.
bool IsPartOfAnother(const OwnerObject& object) {
  constexpr std::array<std::string_view, 4> kWholes{"Deployment", "JobSet", "LeaderWorkerSet", "Pod"};
  return object.controller && std::ranges::count(kWholes, object.controller->kind.text()) > 0;
}

}  // namespace

OwnerObject::OwnerObject(const k8s::ObjectMeta& meta, const std::string& read)
    : ns(meta.namespace_()),
      name(meta.name()),
      uid(meta.uid()),
      created_at(meta.creation_timestamp().seconds()),
      edited(meta.generation() > 1),
      deleting(meta.has_deletion_timestamp()),
      label_marks(MarksFromWire(meta.labels())),
      marks(MarksFromWire(meta.annotations())),
      digest(std::hash<std::string>()(read) + (deleting ? 1 : 0) + (edited ? 2 : 0)) {
  for (const k8s::OwnerReference& owner : meta.owner_references()) {
    if (owner.controller())
      controller = {Symbol(owner.api_version()), Symbol(owner.kind()), Symbol(owner.name()),
                    Symbol(owner.uid())};
  }
}

void OwnerObject::NameGangs(const k8s::ObjectMeta& pod_template) {
  if (deleting || IsPartOfAnother(*this)) return;
  Labels labels = LabelsFromWire(pod_template.labels());
  AddMissing(label_marks, labels);
  for (std::string& link : GangLinksOf(ns, labels, LabelsFromWire(pod_template.annotations()))) {
    if (std::ranges::count(gang_links, link) == 0) gang_links.push_back(std::move(link));
  }
}

Labels MarksAmong(const Labels& entries) {
  std::vector<Labels::Entry> marks;
  std::ranges::copy_if(entries, std::back_inserter(marks),
                       [](const Labels::Entry& each) { return IsMark(each.key.text()); });
  return Labels(std::move(marks));
}

std::vector<std::string> GangLinksOf(const Symbol& ns, const Labels& labels, const Labels& annotations) {
  const WellKnownKeys& keys = Keys();
  std::vector<std::string> links;
  for (const auto& [entries, key] :
       {std::pair(&labels, &keys.gang), std::pair(&labels, &keys.coscheduling_group),
        std::pair(&annotations, &keys.volcano_group), std::pair(&annotations, &keys.kai_group)}) {
    if (const Symbol* name = entries->Find(*key))
      links.push_back(Cat(ns.text(), "/", key->text(), "=", name->text()));
  }
  return links;
}

void OwnerStore::WarnIfForbidden() const {
  const std::string& why = unavailable();
  if (why.empty() || unavailable::IsNotServed(why) || unavailable::IsFailing(why)) return;
  log::Warning("Cannot read a kind of owner; marks in its metadata are not seen",
               {{"resource", type_.plural}, {"error", why}});
}

OwnerIndex::OwnerIndex(PluginHost& host) : host_(host) {
  host.shared().Get<QuotaInputs>(host).mark_of_owner = [this](const Pod& pod, const Symbol& key) {
    const Symbol* mark = nullptr;
    ForEachMarkedOwner(pod, [&](const OwnerObject& owner) {
      if (mark == nullptr) mark = owner.label_marks.Find(key);
      if (mark == nullptr) mark = owner.marks.Find(key);
    });
    return mark;
  };
  host.shared().Get<QuotaInputs>(host).any_owner_has = [this](const Symbol& key) {
    return owners_by_mark_.contains(key);
  };
}

void OwnerIndex::CountMarks(const OwnerObject& object, int sign) {
  for (const Labels* marks : {&object.label_marks, &object.marks}) {
    for (const auto& [key, value] : *marks) {
      owners_by_mark_[key] += sign;
      if (owners_by_mark_[key] == 0) owners_by_mark_.erase(key);
    }
  }
}

void OwnerIndex::OnObjectChanged(const OwnerObject* before, const OwnerObject* after) {
  const bool remarked = before != nullptr && after != nullptr &&
                        (before->marks != after->marks || before->label_marks != after->label_marks ||
                         before->controller != after->controller);
  if (before != nullptr && after != nullptr && before->digest == after->digest && !remarked) return;
  marked_ += (HasMarks(after) ? 1 : 0) - (HasMarks(before) ? 1 : 0);
  for (const OwnerObject* object : {before, after}) {
    if (object == nullptr) continue;
    CountMarks(*object, object == after ? 1 : -1);
    for (const std::string& link : object->gang_links) {
      std::set<std::string>& uids = naming_[link];
      if (object == after) {
        uids.insert(object->uid);
      } else if (uids.erase(object->uid); uids.empty()) {
        naming_.erase(link);
      }
      if (before == nullptr || after == nullptr || before->gang_links != after->gang_links) Notify(link);
    }
  }

  const OwnerObject& object = after != nullptr ? *after : *before;
  const std::string key = ObjectKey(object.ns.text(), object.name);
  Notify(key);
  if (object.controller) Notify(ObjectKey(object.ns.text(), object.controller->name.text()));
  if (remarked) {
    for (const Listener& listener : listeners_) listener.regroup();
  }
  if (const auto asked = inquiries_.find(key); asked != inquiries_.end()) {
    for (auto& [kind, inquiry] : asked->second) WakePodsOf(inquiry);
  }
}

void OwnerIndex::Notify(const std::string& key) const {
  for (const Listener& listener : listeners_) listener.changed(key);
}

void OwnerIndex::OnListed() const {
  for (const Listener& listener : listeners_) listener.regroup();
  Notify("");
}

void OwnerIndex::Follow(const Symbol& ns, const std::optional<OwnerRef>& controller, Chain& chain) const {
  const OwnerRef* ref = controller ? &*controller : nullptr;
  for (size_t depth = 0; ref != nullptr && depth < kMaxOwnerDepth; ++depth) {
    const auto store =
        std::ranges::find_if(stores_, [&](const OwnerStore* each) { return each->IsKindOf(*ref); });
    if (store == stores_.end()) break;
    const OwnerObject* object = (*store)->FindObject(ns, ref->name.text());
    if (object != nullptr && object->uid != ref->uid.text()) object = nullptr;
    chain.push_back({*store, ref->name, ref->uid, object});
    ref = object != nullptr && object->controller ? &*object->controller : nullptr;
  }
}

OwnerIndex::Chain OwnerIndex::ChainOf(const Pod& pod) const {
  Chain chain;
  // A LeaderWorkerSet's StatefulSets say nothing about its groups.
  if (pod.labels.Find(Keys().lws_group_key) == nullptr) Follow(pod.ns, pod.controller, chain);
  for (const auto& [label, store] : labelled_) {
    const Symbol* name = pod.labels.Find(label);
    if (name == nullptr || name->empty() || std::ranges::count(chain, store, &Link::store) > 0) continue;
    const OwnerObject* object = store->FindObject(pod.ns, name->text());
    chain.push_back({store, *name, {}, object});
    if (object != nullptr) Follow(pod.ns, object->controller, chain);
  }
  return chain;
}

void OwnerIndex::ForEachMarkedOwner(const Pod& pod, absl::FunctionRef<void(const OwnerObject&)> visit) const {
  if (marked_ == 0) return;
  const Chain chain = ChainOf(pod);
  for (const Link& link : chain) {
    // A ReplicaSet keeps its copies of annotations that its Deployment has dropped.
    const bool has_copies =
        &link.store->type() == &kReplicaSets && chain.size() > 1 && chain[1].object != nullptr;
    if (!has_copies && HasMarks(link.object)) visit(*link.object);
  }
}

PodPtr OwnerIndex::WithMarks(const Pod& pod) const {
  std::shared_ptr<Pod> marked;
  ForEachMarkedOwner(pod, [&](const OwnerObject& owner) {
    if (!marked) marked = std::make_shared<Pod>(pod);
    AddMissing(owner.label_marks, marked->labels);
    AddMissing(owner.marks, marked->annotations);
  });
  return marked;
}

std::optional<OwnerRef> OwnerIndex::SizedOwnerOf(const Pod& pod) const {
  std::optional<OwnerRef> sized = pod.controller;
  for (const Link& link : ChainOf(pod)) {
    // Each Job of a CronJob is a gang of its own.
    if (link.object == nullptr || &link.store->type() == &kCronJobs) continue;
    const std::optional<OwnerRef>& above = link.object->controller;
    if (above && (&link.store->type() == &kReplicaSets || above->kind.text() == kMpiJobs.kind)) {
      sized = above;
    } else if (SizeKeyIn(link.object->marks) != nullptr) {
      sized = link.store->RefTo(*link.object);
    }
  }
  return sized;
}

bool OwnerIndex::IsAnyOwnerDeleted(const Pod& pod) const {
  return std::ranges::any_of(
      ChainOf(pod), [](const Link& link) { return link.object != nullptr && link.object->deleting; });
}

void OwnerIndex::AddOwnerKeys(const Pod& pod, std::vector<std::string>& keys) const {
  for (const Link& link : ChainOf(pod)) keys.push_back(ObjectKey(pod.ns.text(), link.name.text()));
}

bool OwnerIndex::AnyOtherNames(const std::vector<const Pod*>& pods) const {
  const Pod& first = *pods.front();
  absl::flat_hash_set<std::string_view> others;
  for (const std::string& link : GangLinksOf(first.ns, first.labels, first.annotations)) {
    if (const auto found = naming_.find(link); found != naming_.end())
      others.insert(found->second.begin(), found->second.end());
  }
  for (const Pod* pod : pods) {
    if (others.empty()) break;
    for (const Link& link : ChainOf(*pod)) {
      if (link.object != nullptr) others.erase(link.object->uid);
    }
  }
  return !others.empty();
}

Verdict OwnerIndex::AwaitOwners(const Pod& pod) const {
  for (const Link& link : ChainOf(pod)) {
    if (link.object != nullptr || !link.store->unavailable().empty()) continue;
    if (pod.created_at < absl::ToUnixSeconds(host_.loop().WallNow()) - kMaxOwnerLagSeconds) break;
    const std::string key = ObjectKey(pod.ns.text(), link.name.text());
    const auto [inquiry, is_new] =
        inquiries_[key].try_emplace(Cat(link.store->type().kind, "/", link.uid.text()));
    if (inquiry->second.absent) continue;
    if (PodPtr own = host_.FindPod(pod.ns, pod.name)) inquiry->second.waiting[pod.uid] = std::move(own);
    if (is_new) Ask(key, pod.ns, link);
    return Verdict::Wait(Cat("waiting to read its ", link.store->type().kind, " ", Quoted(link.name.text())));
  }
  return Verdict::Success();
}

std::string OwnerIndex::OutageFor(const Pod& pod) const {
  if (std::ranges::none_of(stores_, unavailable::IsFailing, &OwnerStore::unavailable)) return "";
  for (const Link& link : ChainOf(pod)) {
    if (unavailable::IsFailing(link.store->unavailable()))
      return Cat("its ", link.store->type().kind, " cannot be read: ", link.store->unavailable());
  }
  return "";
}

void OwnerIndex::Ask(const std::string& key, const Symbol& ns, const Link& link) const {
  const std::string which = Cat(link.store->type().kind, "/", link.uid.text());
  const auto on_reply = [this, key, which, uid = link.uid](const ApiReply& reply) {
    Inquiry& inquiry = inquiries_.at(key).at(which);
    const bool is_another = reply.object && !uid.empty() && MetaOf(*reply.object).uid() != uid.text();
    inquiry.absent = reply.refused() || is_another;
    if (inquiry.absent) WakePodsOf(inquiry);
    // An owner that exists comes on the watch, unless it is deleted first.
    inquiry.forget = host_.loop().After(
        inquiry.absent ? std::chrono::seconds(kMaxOwnerLagSeconds) : kAskAgainAfter, [this, key, which] {
          std::map<std::string, Inquiry>& asked = inquiries_.at(key);
          WakePodsOf(asked.at(which));
          asked.erase(which);
          if (asked.empty()) inquiries_.erase(key);
        });
  };
  host_.api().Send({.verb = Verb::kGet,
                    .lane = Lane::kBind,
                    .type = &link.store->type(),
                    .ns = ns.text(),
                    .name = link.name.text(),
                    .decode_reply = true},
                   on_reply);
}

void OwnerIndex::WakePodsOf(Inquiry& inquiry) const {
  for (const auto& [uid, pod] : std::exchange(inquiry.waiting, {})) host_.internals().RegroupUnitOf(*pod);
}

}  // namespace muster::gang
