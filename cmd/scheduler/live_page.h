#pragma once

#include <string>

#include "explain/answer.h"
#include "service/http.h"

namespace muster {

// Serves the page for namespace `ns`, or for all if that is empty, and the two queries that its script makes.
// The reply is rendered wherever `ask` calls back.
void ServeLivePage(const service::HttpRequest& request, const std::string& title, const std::string& ns,
                   const explain::Asker& ask, const service::Responder& respond);

}  // namespace muster
