#include "base/text_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <string_view>
#include <system_error>

#include <absl/strings/str_replace.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include "base/text.h"

namespace muster {
namespace {

absl::Status FileError(const std::string& path, int error) {
  if (error == ENOENT || error == ENOTDIR) return absl::NotFoundError(Cat(path, ": no such file"));
  if (error == EISDIR) return absl::InvalidArgumentError(Cat(path, ": expected a file, found a folder"));
  return absl::FailedPreconditionError(
      Cat(path, ": cannot be read: ", std::generic_category().message(error)));
}

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

absl::StatusOr<std::string> ReadBytes(std::FILE* file, const std::string& path, size_t max_bytes) {
  std::string bytes;
  std::array<char, 16384> block{};
  while (std::feof(file) == 0) {
    const size_t count = std::fread(block.data(), 1, block.size(), file);
    if (std::ferror(file) != 0) return FileError(path, errno);
    bytes.append(block.data(), count);
    if (bytes.size() > max_bytes) {
      return absl::InvalidArgumentError(Cat(path, ": larger than the limit of ", max_bytes >> 20U, " MiB"));
    }
  }
  return bytes;
}

// Presents bytes as the code units that RapidJSON's UTF-16 decoder takes.
template <typename Encoding>
struct Utf16Units {
  using Ch = char16_t;
  Ch Take() { return Encoding::Take(bytes); }

  rapidjson::MemoryStream bytes;
};

template <typename Encoding>
std::optional<std::string> FromUtf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  Utf16Units<Encoding> units{{bytes.data(), bytes.size()}};
  rapidjson::StringBuffer text;
  while (units.bytes.Tell() < bytes.size()) {
    if (!rapidjson::Transcoder<Encoding, rapidjson::UTF8<>>::Transcode(units, text)) return std::nullopt;
  }
  return std::string(text.GetString(), text.GetSize());
}

// Without a mark, UTF-16 shows by the zero half of its first character.
std::optional<std::string> DecodeText(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0')) {
    return FromUtf16<rapidjson::UTF16LE<char16_t>>(bytes);
  }
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0'))
    return FromUtf16<rapidjson::UTF16BE<char16_t>>(bytes);
  return std::string(bytes);
}

absl::StatusOr<std::string> ReadText(std::FILE* file, const std::string& path, size_t max_bytes) {
  const absl::StatusOr<std::string> bytes = ReadBytes(file, path, max_bytes);
  if (!bytes.ok()) return bytes.status();
  const std::optional<std::string> decoded = DecodeText(*bytes);
  if (!decoded || decoded->find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(Cat(path, ": expected text in UTF-8 or UTF-16, found other data"));
  }
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  std::string_view text = *decoded;
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return absl::StrReplaceAll(ToAbsl(text), {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace

absl::StatusOr<std::string> ReadTextFile(const std::string& path, size_t max_bytes) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  if (file == nullptr) return FileError(path, errno);
  return ReadText(file.get(), path, max_bytes);
}

absl::StatusOr<std::string> ReadStandardInput(size_t max_bytes) {
  return ReadText(stdin, "stdin", max_bytes);
}

}  // namespace muster
