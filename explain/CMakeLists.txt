muster_embed(explain/page/embedded.h muster::explain
  kPageHtml page/page.html
  kPageStyle page/page.css
  kPageScript "page/elements.js;page/model.js;page/jobs.js;page/teams.js;page/timeline.js;page/racks.js;page/history.js;page/main.js")
muster_library(explain PUBLIC muster_framework muster_sim PRIVATE OpenSSL::Crypto)
