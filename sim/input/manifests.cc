#include "sim/input/manifests.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <google/protobuf/message.h>

#include "base/document_tree.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "proto/json_value.h"

namespace muster::sim {
namespace {

namespace fs = std::filesystem;
using document::Value;

constexpr size_t kMostManifestBytes = size_t{512} << 20U;

// `helm install --dry-run` and `helm get all` print free text before and after the objects. Lines keep their
// numbers.
std::string WithoutReleaseNotes(std::string_view text, size_t manifest) {
  const auto lines_before = static_cast<size_t>(std::ranges::count(text.substr(0, manifest), '\n'));
  std::string_view objects = text.substr(manifest);
  objects = objects.substr(0, objects.find("\nNOTES:\n"));
  return Cat(std::string(lines_before, '\n'), objects, "\n");
}

absl::Status AddObject(const document::ValuePtr& value, const std::string& source, const Manifest& list,
                       std::vector<Manifest>& manifests) {
  if (value->type == Value::Type::kNull) return absl::OkStatus();
  Manifest manifest{.body = Field::Of(value, source)};
  const Field& body = manifest.body;
  std::vector<document::ValuePtr> items = value->items;
  if (value->type != Value::Type::kList) {
    if (value->type != Value::Type::kMap) body.Fail("expected a Kubernetes object, found plain text");
    // The items of the API server's own lists say neither.
    manifest.api_version = body["apiVersion"].String(list.api_version);
    manifest.kind = body["kind"].String(list.kind);
    if (manifest.kind.ends_with("List") && (manifest.kind == "List" || body["items"].present())) {
      manifest.kind.resize(manifest.kind.size() - 4);
      for (const Field& item : body["items"].Items()) {
        if (item.present()) items.push_back(item.tree());
      }
    } else if (body["metadata"].present() && (manifest.kind.empty() || manifest.api_version.empty())) {
      body[manifest.kind.empty() ? "kind" : "apiVersion"].Required();
    } else {
      manifests.push_back(manifest);
    }
  }
  absl::Status status = body.status();
  for (const document::ValuePtr& item : items) {
    if (status.ok())
      status = AddObject(item, source, manifest.kind.empty() ? Manifest() : manifest, manifests);
  }
  return status;
}

absl::StatusOr<std::vector<std::string>> FilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string extension = absl::AsciiStrToLower(entry->path().extension().string());
    std::error_code unknown;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") &&
               !entry->is_directory(unknown)) {
      files.push_back(entry->path().string());
    }
  }
  if (error) return absl::InvalidArgumentError(Cat(folder, ": cannot be read: ", error.message()));
  if (files.empty())
    return absl::InvalidArgumentError(Cat(folder, ": the folder has no .yaml, .yml or .json file"));
  std::ranges::sort(files);
  return files;
}

JsonValue AsJson(const Value& value) {
  using Type = JsonValue::Type;
  JsonValue json{.line = std::max(value.line, 1)};
  switch (value.type) {
    case Value::Type::kNull:
      break;
    case Value::Type::kList:
      json.type = Type::kArray;
      for (const document::ValuePtr& item : value.items) json.children.push_back(AsJson(*item));
      break;
    case Value::Type::kMap:
      json.type = Type::kObject;
      for (const document::Member& member : value.members) {
        if (member.key != "managedFields")
          json.children.emplace_back(AsJson(*member.value)).key = RepairedUtf8(member.key);
      }
      break;
    case Value::Type::kBool:
      json.text = value.flag ? "true" : "false";
      json.type = Type::kBool;
      break;
    case Value::Type::kNumber:
    case Value::Type::kString:
      json.text = RepairedUtf8(value.text);
      json.type = value.type == Value::Type::kNumber ? Type::kNumber : Type::kString;
      break;
  }
  // `rack: 01` and `spot: no` are meant as text, unless the field wants otherwise.
  if (!value.spelling.empty() && value.spelling != json.text)
    json = {.type = Type::kString, .line = json.line, .text = value.spelling};
  return json;
}

}  // namespace

std::string Manifest::group() const {
  const size_t slash = api_version.find('/');
  return slash == std::string::npos ? "" : api_version.substr(0, slash);
}

absl::Status ParseManifests(std::string_view text, const std::string& source,
                            std::vector<Manifest>& manifests) {
  constexpr std::string_view kHelmMark = "\nMANIFEST:\n";
  const size_t mark = text.find(kHelmMark);
  const auto roots =
      mark == std::string_view::npos
          ? document::ParseManifests(text, source)
          : document::ParseManifests(WithoutReleaseNotes(text, mark + kHelmMark.size()), source);
  absl::Status status = roots.status();
  for (size_t i = 0; status.ok() && i < roots->size(); ++i)
    status = AddObject((*roots)[i], source, {}, manifests);
  return status;
}

absl::StatusOr<std::vector<Manifest>> ReadManifests(const std::vector<std::string>& paths) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    std::error_code unknown;
    const auto files = path != "-" && fs::is_directory(path, unknown) ? FilesIn(path) : std::vector{path};
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      const auto text =
          file == "-" ? ReadStandardInput(kMostManifestBytes) : ReadTextFile(file, kMostManifestBytes);
      absl::Status parsed =
          text.ok() ? ParseManifests(*text, file == "-" ? "stdin" : file, manifests) : text.status();
      if (!parsed.ok()) return parsed;
    }
  }
  return manifests;
}

void Decode(const Field& field, google::protobuf::Message& message) {
  if (!field.present()) return;
  const absl::Status read = FromJsonValue(AsJson(*field.tree()), message);
  // The error begins with the name of our message, which users do not know.
  if (!read.ok())
    field.FailOnLine(LineOfError(read),
                     FromAbsl(read.message()).substr(message.GetDescriptor()->name().size()));
}

std::string LooseString(const Field& field) {
  if (!field.present()) return "";
  const Value& value = *field.tree();
  if (!value.spelling.empty()) return value.spelling;
  return value.type == Value::Type::kNumber ? value.text : field.String();
}

}  // namespace muster::sim
