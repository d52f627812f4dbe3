#include "proto/plan_note.h"

#include <map>

#include <absl/strings/numbers.h>

#include "base/text.h"
#include "base/unix_time.h"

namespace muster {

std::optional<PlanNote> PlanNote::Parse(std::string_view text) {
  std::map<std::string, std::string> fields = FieldsOf(text);
  int32_t position = 0;
  if (fields["v"] != "1" || !absl::SimpleAtoi(fields["position"], &position) || position < 1)
    return std::nullopt;
  PlanNote note{position, ParseRfc3339(fields["expectedStart"])};
  note.is_bound = note.expected_start && fields["kind"] == "bound";
  note.queue = fields["queue"];
  if (int64_t turn = 0; absl::SimpleAtoi(fields["turn"], &turn)) note.turn = turn;
  return note;
}

std::string PlanNote::Text() const {
  return Cat("v=1 position=", position,
             expected_start ? Cat(" expectedStart=", FormatRfc3339(*expected_start), " kind=", kind()) : "",
             queue.empty() ? "" : " queue=", queue, turn ? Cat(" turn=", *turn) : "");
}

}  // namespace muster
