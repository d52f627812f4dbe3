#pragma once

#include <array>
#include <string_view>

namespace muster {

// A flag of kube-scheduler that is accepted so that its Deployments start, and does nothing.
struct IdleFlag {
  std::string_view name;
  std::string_view why;
  bool is_switch = false;  // Takes a value only after "=".
};

inline constexpr std::string_view kNoAuthentication =
    "Muster serves only health checks, which are open to all";
inline constexpr std::string_view kNoMetrics = "Muster serves no metrics";
inline constexpr std::string_view kNoProfiler = "Muster serves no Go profiles";
inline constexpr std::string_view kNoHttp2 = "Muster serves HTTP/1.1";
inline constexpr std::string_view kNoGates = "Muster has no feature gates, and uses what the cluster serves";
inline constexpr std::string_view kOneLogStream = "Muster writes each line to standard error at once";

inline constexpr auto kIdleFlags = std::to_array<IdleFlag>({
    {"--authentication-kubeconfig", kNoAuthentication},
    {"--authentication-skip-lookup", kNoAuthentication, true},
    {"--authentication-token-webhook-cache-ttl", kNoAuthentication},
    {"--authentication-tolerate-lookup-failure", kNoAuthentication, true},
    {"--authorization-always-allow-paths", kNoAuthentication},
    {"--authorization-kubeconfig", kNoAuthentication},
    {"--authorization-webhook-cache-authorized-ttl", kNoAuthentication},
    {"--authorization-webhook-cache-unauthorized-ttl", kNoAuthentication},
    {"--client-ca-file", kNoAuthentication},
    {"--requestheader-allowed-names", kNoAuthentication},
    {"--requestheader-client-ca-file", kNoAuthentication},
    {"--requestheader-extra-headers-prefix", kNoAuthentication},
    {"--requestheader-group-headers", kNoAuthentication},
    {"--requestheader-uid-headers", kNoAuthentication},
    {"--requestheader-username-headers", kNoAuthentication},
    {"--cert-dir", "Muster keeps its self-signed certificate in memory"},
    {"--tls-cipher-suites", "Muster offers OpenSSL's default cipher suites"},
    {"--tls-sni-cert-key", "Muster serves one certificate"},
    {"--disable-http2-serving", kNoHttp2, true},
    {"--http2-max-streams-per-connection", kNoHttp2},
    {"--permit-address-sharing", "Muster always sets SO_REUSEADDR", true},
    {"--permit-port-sharing", "Muster never shares its port", true},
    {"--profiling", kNoProfiler, true},
    {"--contention-profiling", kNoProfiler, true},
    {"--feature-gates", kNoGates},
    {"--emulated-version", kNoGates},
    {"--allow-metric-labels", kNoMetrics},
    {"--allow-metric-labels-manifest", kNoMetrics},
    {"--disabled-metrics", kNoMetrics},
    {"--show-hidden-metrics-for-version", kNoMetrics},
    {"--log-flush-frequency", kOneLogStream},
    {"--log-json-info-buffer-size", kOneLogStream},
    {"--log-json-split-stream", kOneLogStream, true},
    {"--log-text-info-buffer-size", kOneLogStream},
    {"--log-text-split-stream", kOneLogStream, true},
    {"--vmodule", "--v sets the verbosity of all of Muster"},
});

}  // namespace muster
