#include "framework/plugin/lease_store.h"

#include "base/log.h"
#include "base/text.h"
#include "framework/config/config.h"
#include "framework/plugin/scheduler_internals.h"
#include "proto/entries.h"
#include "proto/lease.pb.h"

namespace muster {
namespace {

constexpr Duration kMaxWaitForHistory = std::chrono::seconds(2);
constexpr Duration kSaveDelay = std::chrono::seconds(2);
// A large history is saved less often, so that it costs etcd no more than about 4 KB a second.
constexpr Duration kDelayPerByte = std::chrono::microseconds(250);
constexpr Duration kSaveInterval = std::chrono::minutes(1);
constexpr Duration kRetryDelay = std::chrono::seconds(10);

}  // namespace

absl::StatusOr<Field> ParseStored(const std::string& text, const std::string& source, int64_t known) {
  absl::StatusOr<Field> root = Field::Parse(text, source);
  if (!root.ok()) return root;
  if (const int64_t version = (*root)["version"].Required().Int(known, 1); version > known)
    return absl::UnimplementedError(Cat("it has version ", version, ", and this release reads only ", known));
  return root;
}

ApiRequest LeaseStore::RequestFor(Verb verb) const {
  const LeaderElectionConfig& election = host_.internals().election();
  return {.verb = verb,
          .type = &kLeases,
          .ns = election.resource_namespace,
          .name = Cat(election.resource_name, "-", content_.name),
          .decode_reply = true};
}

void LeaseStore::Start() {
  if (std::exchange(has_started_, true)) return;
  patience_ = host_.loop().After(kMaxWaitForHistory, [this] { host_.internals().ForgetMisses(); });
  Load();
}

void LeaseStore::Load() {
  ApiRequest request = RequestFor(Verb::kGet);
  request.lane = Lane::kBind;
  host_.api().Send(std::move(request), [this](const ApiReply& reply) { OnLoaded(reply); });
}

void LeaseStore::OnLoaded(const ApiReply& reply) {
  patience_.Cancel();
  host_.internals().ForgetMisses();
  if (reply.code != 404 && (!reply.ok() || !reply.object)) {
    Warn(Cat("Cannot read ", content_.title, "; it counts from now"), reply.message);
    next_ = host_.loop().After(reply.refused() ? kSaveInterval : kRetryDelay, [this] { Load(); });
    return;
  }
  lease_ = reply.ok() ? reply.object : nullptr;
  const std::string* text = lease_ ? FindEntry(MetaOf(*lease_).annotations(), annotation()) : nullptr;
  const absl::Status read = text != nullptr ? content_.read(*text) : absl::OkStatus();
  // What a later release has stored is left for it.
  may_write_ = !absl::IsUnimplemented(read);
  if (!read.ok())
    Warn(Cat("Cannot understand what is stored of ", content_.title, "; it counts from now"),
         std::string(read.message()));
  if (has_changed_) SaveAfter(kSaveDelay);
}

void LeaseStore::NoteChange(bool goes_on) {
  has_changed_ = true;
  goes_on_ = goes_on;
  SaveAfter(kSaveDelay + (kDelayPerByte * static_cast<int64_t>(last_size_)));
}

void LeaseStore::SaveAfter(Duration delay) {
  if (!may_write_ || is_saving_ || (next_.pending() && next_at_ <= host_.loop().Now() + delay)) return;
  next_at_ = host_.loop().Now() + delay;
  next_ = host_.loop().After(delay, [this] { SaveNow(); });
}

void LeaseStore::Save(std::function<void(bool)> done) {
  if (!may_write_ || !host_.leading()) {
    done(false);
    return;
  }
  before_write_.push_back(std::move(done));
  SaveNow();
}

void LeaseStore::SaveNow() {
  if (!may_write_ || is_saving_ || !host_.leading()) return;
  next_.Cancel();
  ApiRequest request = RequestFor(lease_ ? Verb::kUpdate : Verb::kCreate);
  const auto lease = std::make_shared<k8s::Lease>();
  if (lease_) lease->CopyFrom(*lease_);
  lease->mutable_metadata()->set_namespace_(request.ns);
  lease->mutable_metadata()->set_name(request.name);
  const std::string text = content_.write();
  SetEntry(*lease->mutable_metadata()->mutable_annotations(), annotation(), text);
  last_size_ = text.size();
  has_changed_ = false;
  is_saving_ = true;
  during_write_ = std::exchange(before_write_, {});
  if (!lease_) request.name.clear();
  request.body = lease;
  host_.api().Send(std::move(request), [this](const ApiReply& reply) {
    OnSaved(reply);
    for (const auto& done : std::exchange(during_write_, {})) done(reply.ok());
    for (auto& done : std::exchange(before_write_, {})) Save(std::move(done));
  });
}

void LeaseStore::OnSaved(const ApiReply& reply) {
  is_saving_ = false;
  if (reply.ok()) {
    if (reply.object) lease_ = reply.object;
    if (has_changed_) NoteChange(goes_on_);
    if (goes_on_) SaveAfter(kSaveInterval);
    return;
  }
  // The Lease may have changed or gone, also by this write, so it is read again.
  if (reply.code != 404 && reply.code != 409) Warn(Cat("Cannot store ", content_.title), reply.message);
  has_changed_ = true;
  may_write_ = false;
  next_ = host_.loop().After(reply.code == 403 ? kSaveInterval : kRetryDelay, [this] { Load(); });
}

void LeaseStore::Warn(std::string_view what, const std::string& why) {
  if (host_.loop().Now() < next_warning_) return;
  next_warning_ = host_.loop().Now() + std::chrono::hours(1);
  const ApiRequest request = RequestFor(Verb::kGet);
  log::Warning(what, {{"lease", Cat(request.ns, "/", request.name)}, {"why", why}});
}

}  // namespace muster
