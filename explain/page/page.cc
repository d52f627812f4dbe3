#include "explain/page/page.h"

#include <algorithm>
#include <array>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/util/json_util.h>
#include <openssl/sha.h>

#include "base/check.h"
#include "base/text.h"
#include "base/text_table.h"
#include "explain/page/embedded.h"
#include "explain/views/words.h"

namespace muster::explain {
namespace {

constexpr int kMaxJobsWithoutScript = 100;

// Takes the highest value in each of 300 slices of time.
void AddHistory(const History& history, v1::Overview::History& shown) {
  constexpr int kSlices = 300;
  shown.set_figures(RepairedUtf8(sim::FiguresAsText(history.figures)));
  shown.set_gpus(static_cast<double>(history.gpus));
  const std::vector<sim::Load>& loads = history.loads;
  if (loads.empty()) return;
  const Duration end = std::max(loads.back().time, Duration(kSlices));
  shown.set_seconds(std::chrono::duration<double>(end).count());
  shown.mutable_allocated()->Resize(kSlices, 0);
  shown.mutable_waiting()->Resize(kSlices, 0);
  const auto slice_of = [&](Duration time) {
    return static_cast<int>(std::min<int64_t>(time / (end / kSlices), kSlices - 1));
  };
  for (size_t i = 0; i + 1 < loads.size(); ++i) {
    for (int slice = slice_of(loads[i].time); slice <= slice_of(loads[i + 1].time); ++slice) {
      shown.set_allocated(slice, std::max(shown.allocated(slice), static_cast<double>(loads[i].gpus)));
      shown.set_waiting(slice, std::max(shown.waiting(slice), static_cast<double>(loads[i].waiting)));
    }
  }
}

// Some viewers of build artifacts run no scripts.
std::string JobsAsPlainHtml(const v1::Overview& overview) {
  std::vector<std::vector<std::string>> rows{{"JOB", "STATE", "EXPECTED START", "REASON"}};
  for (int index = 0; index < std::min(overview.jobs_size(), kMaxJobsWithoutScript); ++index) {
    const v1::Gang& gang = overview.jobs(index).gang();
    rows.push_back({Cat(gang.namespace_(), "/", gang.name()), Cat(WordsFor(gang.state())),
                    ExpectedStartOf(gang), gang.message()});
  }
  return absl::StrReplaceAll(AlignColumns(rows), {{"&", "&amp;"}, {"<", "&lt;"}});
}

// The page's policy lets only a script with this hash run.
std::string HashOfScript() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  const std::vector<unsigned char> script(kPageScript.begin(), kPageScript.end());
  SHA256(script.data(), script.size(), digest.data());
  return absl::Base64Escape(std::string(digest.begin(), digest.end()));
}

}  // namespace

std::string PageData(const v1::Overview& overview) {
  std::string json;
  Check(google::protobuf::util::MessageToJsonString(overview, &json).ok(), "an overview has a JSON form");
  // Without this character, no name can end the element that holds the data.
  return absl::StrReplaceAll(json, {{"<", "\\u003c"}});
}

std::string RenderPage(const std::string& title, v1::Overview overview, const History* history) {
  overview.set_title(RepairedUtf8(title));
  if (history != nullptr) AddHistory(*history, *overview.mutable_history());
  return absl::StrReplaceAll(ToAbsl(kPageHtml), {{"{{hash}}", HashOfScript()},
                                                 {"/*style*/", ToAbsl(kPageStyle)},
                                                 {"{{jobs}}", JobsAsPlainHtml(overview)},
                                                 {"{{data}}", PageData(overview)},
                                                 {"/*script*/", ToAbsl(kPageScript)}});
}

}  // namespace muster::explain
