#include "kube/http/exchange.h"

#include <absl/strings/numbers.h>

#include "base/text.h"

namespace muster::kube {

void Exchange::AddHeader(std::string_view name, std::string_view value) {
  int number = 0;
  if (name == ":status" && absl::SimpleAtoi(ToAbsl(value), &number)) {
    response_.code = number;
  } else if (name == "content-type") {
    response_.content_type = value;
  } else if (name == "retry-after" && absl::SimpleAtoi(ToAbsl(value), &number) && number >= 0) {
    response_.retry_after = std::chrono::seconds(number);
  }
}

void Exchange::AddBody(std::string_view bytes) {
  constexpr size_t kMaxBodyBytes = size_t{1} << 30U;
  if (finished()) return;
  if (on_body_ != nullptr && response_.code == 200) {
    if (!on_body_(response_, bytes)) Finish(absl::OkStatus());
  } else if (response_.body.size() + bytes.size() > kMaxBodyBytes) {
    Finish(absl::ResourceExhaustedError("the response is larger than 1 GiB"));
  } else {
    response_.body.append(bytes);
  }
}

void Exchange::Finish(absl::Status error) {
  if (finished()) return;
  DoneHandler on_response = std::exchange(on_response_, nullptr);
  deadline.Cancel();
  if (stop_transfer != nullptr) std::exchange(stop_transfer, nullptr)();
  response_.error = std::move(error);
  on_response(*this, response_);
}

}  // namespace muster::kube
