#include "kube/http/exchange.h"

#include <absl/strings/numbers.h>

#include "base/text.h"

namespace muster::kube {

void Exchange::AddHeader(std::string_view name, std::string_view value) {
  int number = 0;
  if (name == ":status" && absl::SimpleAtoi(ToAbsl(value), &number)) {
    response_.code = number;
    if (request_.handle) request_.handle->code = number;
  } else if (name == "etag") {
    response_.etag = value;
  } else if (name == "content-type") {
    response_.content_type = value;
  } else if (name == "retry-after" && absl::SimpleAtoi(ToAbsl(value), &number) && number >= 0) {
    response_.retry_after = std::chrono::seconds(number);
  }
}

void Exchange::AddBody(std::string_view bytes) {
  if (finished()) return;
  if (on_body_ != nullptr && response_.code == 200) {
    if (!on_body_(response_, bytes)) Finish(absl::OkStatus());
  } else if (response_.body.size() + bytes.size() > request_.max_response_bytes) {
    Finish(absl::ResourceExhaustedError(
        Cat("the response is larger than ", request_.max_response_bytes >> 20U, " MiB")));
  } else {
    response_.body.append(bytes);
  }
}

void Exchange::Finish(absl::Status error) {
  if (finished()) return;
  DoneHandler on_response = std::exchange(on_response_, nullptr);
  deadline.Cancel();
  resume_transfer = nullptr;
  if (stop_transfer != nullptr) std::exchange(stop_transfer, nullptr)();
  response_.error = std::move(error);
  response_.unsent = preamble == nullptr;
  on_response(*this, response_);
}

}  // namespace muster::kube
