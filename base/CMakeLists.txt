muster_library(base
  PUBLIC absl::any_invocable absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::int128 absl::status
         absl::statusor absl::strings absl::time Threads::Threads
  PRIVATE PkgConfig::PROMETHEUS spdlog::spdlog yaml-cpp::yaml-cpp)
