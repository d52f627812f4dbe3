#include <map>

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "explain/questions.h"

namespace muster::explain {

absl::StatusOr<v1::ListGangsResponse> ListGangs(const SchedulerView& view,
                                                const v1::ListGangsRequest& request) {
  if (request.page_size() < 0) return absl::InvalidArgumentError("pageSize: expected 0 or more");
  std::string after;
  if (!absl::WebSafeBase64Unescape(request.page_token(), &after))
    return absl::InvalidArgumentError("pageToken: expected an earlier nextPageToken");
  const size_t wanted =
      request.page_size() == 0 ? kGangsPerPage : std::min(request.page_size(), kGangsPerPage);

  // One more than is wanted shows that there is another page.
  std::map<std::string, v1::Gang> page;
  view.units.ForEach([&](const QueuedUnit& queued) {
    const std::string& ns = queued.members.begin()->second.pod->ns.text();
    if (!queued.is_gang || queued.own_members == 0 ||
        (!request.namespace_().empty() && ns != request.namespace_()))
      return;
    v1::Gang gang = SummaryOf(queued, view);
    std::string position = Cat(ns, " ", gang.name(), " ", queued.unit.key);
    if (position > after) page.emplace(std::move(position), std::move(gang));
    if (page.size() > wanted + 1) page.erase(std::prev(page.end()));
  });
  v1::ListGangsResponse response;
  if (page.size() > wanted) {
    page.erase(std::prev(page.end()));
    response.set_next_page_token(absl::WebSafeBase64Escape(page.rbegin()->first));
  }
  for (auto& [position, gang] : page) *response.add_gangs() = std::move(gang);
  return response;
}

}  // namespace muster::explain
