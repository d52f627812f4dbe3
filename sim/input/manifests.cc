#include "sim/input/manifests.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <google/protobuf/message.h>

#include "base/document_tree.h"
#include "base/text.h"
#include "base/text_file.h"
#include "proto/codec/json.h"

namespace muster::sim {
namespace {

namespace fs = std::filesystem;
using document::Value;

constexpr size_t kMaxManifestBytes = size_t{512} << 20U;
constexpr size_t kMaxTypeBytes = 160;

// `helm install --dry-run` and `helm get all` print free text before and after the objects. Lines keep their
// numbers.
std::string WithoutReleaseNotes(std::string_view text, size_t manifest) {
  const auto lines_before = static_cast<size_t>(std::ranges::count(text.substr(0, manifest), '\n'));
  std::string_view objects = text.substr(manifest);
  objects = objects.substr(0, objects.find("\nNOTES:\n"));
  return Cat(std::string(lines_before, '\n'), objects, "\n");
}

// kubectl lets the last of two equal keys win, and charts rely on that for labels. For these it would drop an
// object, or what one asks for.
bool DecidesPlacement(const Value& member) {
  constexpr auto kKeys =
      std::to_array<std::string_view>({"metadata", "spec", "items", "template", "containers", "resources",
                                       "requests", "limits", "nodeSelector", "affinity", "tolerations"});
  return std::ranges::any_of(member.children, [&](const Value& child) {
    return std::ranges::count(kKeys, member.key) > 0 || child.key.starts_with("muster.sched/");
  });
}

// `list` gives the source, and the type of an item that names none, as in the API server's own lists.
absl::Status AddObject(const document::ValuePtr& packed, const Manifest& list,
                       std::vector<Manifest>& manifests) {
  if (packed->type == Value::Type::kNull) return absl::OkStatus();
  Manifest manifest{.source = list.source, .packed = packed};
  const Field body = manifest.Open();
  document::ValuePtr items = body.tree();
  if (packed->type != Value::Type::kList) {
    if (packed->type != Value::Type::kMap) body.Fail("expected a Kubernetes object, found plain text");
    manifest.api_version = body["apiVersion"].String(list.api_version);
    manifest.kind = body["kind"].String(list.kind);
    if (!manifest.kind.ends_with("List") || (manifest.kind != "List" && !body["items"].present())) {
      if (body["metadata"].present() && (manifest.kind.empty() || manifest.api_version.empty()))
        body[manifest.kind.empty() ? "kind" : "apiVersion"].Required();
      manifests.push_back(std::move(manifest));
      return body.status();
    }
    // The limit matters because each item may get a copy of both.
    if (manifest.api_version.size() + manifest.kind.size() > kMaxTypeBytes)
      body.Fail(Cat("a list's apiVersion and kind are longer than ", kMaxTypeBytes, " characters"));
    manifest.kind.resize(manifest.kind.size() - 4);
    if (manifest.kind.empty()) manifest.api_version.clear();
    items = body["items"].tree();
    const auto is_items = [](const Value& member) { return member.key == "items"; };
    if (std::ranges::none_of(body.tree()->children, is_items)) body.Fail(R"(expected "items" in a List)");
    if (items == nullptr) return body.status();
    if (items->type != Value::Type::kList) body["items"].Fail("expected a list");
  }
  absl::Status status = body.status();
  for (size_t i = 0; status.ok() && i < items->children.size(); ++i)
    status = AddObject({items, &items->children[i]}, manifest, manifests);
  return status;
}

size_t TextSizeOfTree(const Value& value) {
  size_t size = 2 + value.text.size();
  for (const Value& child : value.children)
    size += (child.key.empty() ? 0 : child.key.size() + 2) + TextSizeOfTree(child);
  return size;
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

}  // namespace

std::string Manifest::group() const {
  const size_t slash = api_version.find('/');
  return slash == std::string::npos ? "" : api_version.substr(0, slash);
}

Field Manifest::Open() const { return Field::Of(document::Unpack(packed), *source); }

absl::Status ParseManifests(std::string_view text, const std::string& source,
                            std::vector<Manifest>& manifests) {
  constexpr std::string_view kHelmMark = "\nMANIFEST:\n";
  const size_t mark = text.find(kHelmMark);
  const auto roots = mark == std::string_view::npos
                         ? document::ParseManifests(text, source, DecidesPlacement)
                         : document::ParseManifests(WithoutReleaseNotes(text, mark + kHelmMark.size()),
                                                    source, DecidesPlacement);
  absl::Status status = roots.status();
  const Manifest file{.source = std::make_shared<const std::string>(source)};
  for (size_t i = 0; status.ok() && i < roots->size(); ++i) status = AddObject((*roots)[i], file, manifests);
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
          file == "-" ? ReadStandardInput(kMaxManifestBytes) : ReadTextFile(file, kMaxManifestBytes);
      // A failed export or render leaves that. In a folder, a chart's unused templates do too.
      if (text.ok() && file == path && absl::StripAsciiWhitespace(*text).empty())
        return absl::InvalidArgumentError(
            Cat(file == "-" ? "stdin" : file, ": found no Kubernetes object, as it is empty"));
      absl::Status parsed =
          text.ok() ? ParseManifests(*text, file == "-" ? "stdin" : file, manifests) : text.status();
      if (!parsed.ok()) return parsed;
    }
  }
  return manifests;
}

void Decode(const Field& field, google::protobuf::Message& message) {
  if (!field.present()) return;
  const absl::Status read = FromTree(*field.tree(), message);
  // The error begins with the name of our message, which users do not know.
  if (!read.ok())
    field.FailOnLine(LineOfError(read),
                     FromAbsl(read.message()).substr(message.GetDescriptor()->name().size()));
}

void DecodeAmounts(const Field& field, google::protobuf::RepeatedPtrField<k8s::QuantityEntry>& amounts) {
  for (const auto& [name, amount] : field.Entries()) {
    k8s::QuantityEntry& entry = *amounts.Add();
    entry.set_key(name);
    Decode(amount, *entry.mutable_value());
  }
}

size_t TextSizeOf(const Field& field) { return field.present() ? TextSizeOfTree(*field.tree()) : 0; }

std::string LooseString(const Field& field) {
  if (!field.present()) return "";
  const Value& value = *field.tree();
  return value.type == Value::Type::kNumber || value.type == Value::Type::kBool ? value.text : field.String();
}

}  // namespace muster::sim
