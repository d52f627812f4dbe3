#include "service/mailbox/letters.h"

#include <random>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/text.h"
#include "proto/entries.h"
#include "proto/meta.pb.h"

namespace muster::service::mailbox {
namespace {

namespace io = google::protobuf::io;

// In base64 this is 240,000 characters, and an object's annotations may have 262,144.
constexpr size_t kBytesPerLetter = 180'000;
constexpr size_t kMaxIdLength = 32;

}  // namespace

std::optional<Letter> Letter::In(const Object& lease, const char* key) {
  const std::string* text = FindEntry(MetaOf(*lease).annotations(), key);
  if (text == nullptr) return std::nullopt;
  std::map<std::string, std::string> fields = FieldsOf(*text);
  Letter letter{.id = fields["id"], .from = fields["from"]};
  const bool is_whole = fields["v"] == "1" && letter.id.size() <= kMaxIdLength &&
                        absl::SimpleAtoi(fields["part"], &letter.part) &&
                        absl::SimpleAtoi(fields["of"], &letter.parts) &&
                        absl::WebSafeBase64Unescape(fields["data"], &letter.data);
  return is_whole ? std::optional(std::move(letter)) : std::nullopt;
}

std::string Letter::Text() const {
  return Cat("v=1 id=", id, from.empty() ? "" : " from=", from, attempt == 0 ? "" : Cat(" attempt=", attempt),
             " part=", part, " of=", parts, " data=", absl::WebSafeBase64Escape(data));
}

std::vector<Letter> Seal(const google::protobuf::Message& message, const std::string& id,
                         const std::string& from) {
  std::string data;
  {
    io::StringOutputStream plain(&data);
    io::GzipOutputStream packed(&plain);
    message.SerializeToZeroCopyStream(&packed);
  }
  const int parts = static_cast<int>((data.size() + kBytesPerLetter - 1) / kBytesPerLetter);
  std::vector<Letter> letters;
  letters.reserve(parts);
  for (int part = 0; part < parts; ++part)
    letters.push_back({id, from, part + 1, parts, data.substr(part * kBytesPerLetter, kBytesPerLetter)});
  return letters;
}

bool Unseal(const std::string& data, int max_bytes, google::protobuf::Message& message) {
  io::ArrayInputStream plain(data.data(), static_cast<int>(data.size()));
  io::GzipInputStream packed(&plain);
  io::LimitingInputStream bounded(&packed, max_bytes);
  return message.ParseFromZeroCopyStream(&bounded) && bounded.ByteCount() < max_bytes &&
         packed.ZlibErrorCode() >= 0;
}

WatchSpec WatchOf(const std::string& ns) {
  return {.type = &kLeases, .field_selector = Cat("metadata.name=", kLeaseName), .optional = true, .ns = ns};
}

ApiRequest Posting(const std::string& ns, const char* key, const Letter* letter) {
  const auto entry = [&](std::string_view each) {
    return Cat(JsonString(each), ":", letter != nullptr && each == key ? JsonString(letter->Text()) : "null");
  };
  return {
      .verb = Verb::kMergePatch,
      .type = &kLeases,
      .ns = ns,
      .name = kLeaseName,
      .patch = Cat(R"({"metadata":{"annotations":{)", entry(kQuestionKey), ",", entry(kAnswerKey), "}}}")};
}

std::string RandomId() {
  std::random_device random;
  return Cat(absl::Hex(random(), absl::kZeroPad8), absl::Hex(random(), absl::kZeroPad8),
             absl::Hex(random(), absl::kZeroPad8), absl::Hex(random(), absl::kZeroPad8));
}

}  // namespace muster::service::mailbox
