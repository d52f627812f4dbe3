#include "service/mailbox/mailbox_client.h"

#include "base/go_duration.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/lease.pb.h"
#include "proto/unavailable.h"

namespace muster::service {
namespace {

constexpr int kMaxAnswerBytes = 256 << 20;
// Another asker may create the Lease, or someone delete it, in between.
constexpr int kMaxPostings = 3;

ApiRequest Creation(const std::string& ns, const mailbox::Letter& letter) {
  auto lease = std::make_shared<k8s::Lease>();
  lease->mutable_metadata()->set_name(mailbox::kLeaseName);
  lease->mutable_metadata()->set_namespace_(ns);
  SetEntry(*lease->mutable_metadata()->mutable_annotations(), mailbox::kQuestionKey, letter.Text());
  return {.verb = Verb::kCreate, .type = &kLeases, .ns = ns, .body = std::move(lease)};
}

}  // namespace

MailboxClient::MailboxClient(EventLoop& loop, ApiServer& api, std::string ns)
    : loop_(loop), api_(api), ns_(std::move(ns)) {
  api.Watch(mailbox::WatchOf(ns_), [this](const std::vector<WatchEvent>& events) {
    for (const WatchEvent& event : events) OnEvent(event);
  });
}

void MailboxClient::Ask(const v1::Question& question, Patience patience, Done done) {
  const std::string id = mailbox::RandomId();
  std::vector<mailbox::Letter> letters = mailbox::Seal(question, id, "");
  if (letters.size() > 1) {
    done(absl::InvalidArgumentError("the question is too large"));
    return;
  }
  Pending& pending = pending_[id];
  pending.letter = std::move(letters[0]);
  pending.wait_for_a_sign = patience.for_a_sign;
  pending.done = std::move(done);
  pending.deadline = loop_.After(patience.in_all, [this, id, patience] {
    Finish(id, absl::UnavailableError(
                   Cat("the scheduler did not answer within ", FormatGoDuration(patience.in_all))));
  });
  PostAll();
}

void MailboxClient::OnEvent(const WatchEvent& event) {
  using enum WatchEvent::Type;
  if (event.type == kUpsert || event.type == kDelete) {
    if (MetaOf(*event.object).name() != mailbox::kLeaseName) return;
    exists_ = event.type == kUpsert;
    if (const auto letter = mailbox::Letter::In(event.object, mailbox::kAnswerKey)) Receive(*letter);
    return;
  }
  is_watching_ = event.type == kListEnd;
  usable_ = event.type != kUnavailable              ? absl::OkStatus()
            : unavailable::IsFailing(event.message) ? absl::UnavailableError(event.message)
                                                    : absl::PermissionDeniedError(event.message);
  PostAll();
}

// An answer could be missed if its question went out before the watch had begun.
void MailboxClient::PostAll() {
  while (!usable_.ok() && !pending_.empty()) Finish(std::string(pending_.begin()->first), usable_);
  for (auto& [id, pending] : pending_) {
    if (is_watching_ && !std::exchange(pending.is_posted, true)) Post(id, !exists_, kMaxPostings);
  }
}

void MailboxClient::Post(const std::string& id, bool creates, int tries_left) {
  const mailbox::Letter& letter = pending_.at(id).letter;
  api_.Send(creates ? Creation(ns_, letter) : mailbox::Posting(ns_, mailbox::kQuestionKey, &letter),
            [=, this](const ApiReply& reply) { OnPosted(id, creates, tries_left - 1, reply); });
}

void MailboxClient::OnPosted(const std::string& id, bool created, int tries_left, const ApiReply& reply) {
  const auto found = pending_.find(id);
  if (found == pending_.end() || found->second.has_sign) return;
  if (reply.ok()) {
    Pending& pending = found->second;
    pending.again = loop_.After(kRepeatAfter, [this, id] {
      // Only a change to the Lease reaches its watchers.
      ++pending_.at(id).letter.attempt;
      Post(id, false, kMaxPostings);
    });
    if (pending.silence.pending()) return;
    pending.silence = loop_.After(pending.wait_for_a_sign, [this, id, wait = pending.wait_for_a_sign] {
      Finish(id, absl::UnavailableError(Cat("no scheduler answered within ", FormatGoDuration(wait))));
    });
  } else if (reply.code == (created ? 409 : 404) && tries_left > 0) {
    Post(id, !created, tries_left);
  } else {
    Finish(id, reply.refused() ? absl::PermissionDeniedError(reply.message)
                               : absl::UnavailableError(reply.message));
  }
}

void MailboxClient::Receive(const mailbox::Letter& letter) {
  const auto found = pending_.find(letter.id);
  if (found == pending_.end()) return;
  Pending& pending = found->second;
  pending.has_sign = true;
  pending.again.Cancel();
  if (!pending.second_choice) pending.silence.Cancel();
  auto& [parts, data] = pending.received[letter.from];
  if (letter.part != parts + 1 || data.size() > kMaxAnswerBytes) return;
  data += letter.data;
  if (++parts < letter.parts) return;

  v1::Answer answer;
  if (!mailbox::Unseal(data, kMaxAnswerBytes, answer)) {
    Finish(letter.id, absl::UnavailableError("the scheduler's answer is garbled"));
  } else if (!answer.second_choice()) {
    Finish(letter.id, std::move(answer));
  } else if (!pending.second_choice || pending.second_choice->code() != 0) {
    pending.second_choice = std::move(answer);
    pending.silence = loop_.After(kWaitForOthers, [this, id = letter.id] {
      Finish(id, *std::exchange(pending_.at(id).second_choice, std::nullopt));
    });
  }
}

void MailboxClient::Finish(const std::string& id, absl::StatusOr<v1::Answer> outcome) {
  const Done done = std::move(pending_.extract(id).mapped().done);
  done(std::move(outcome));
}

}  // namespace muster::service
