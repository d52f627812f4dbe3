add_library(muster_registry STATIC registry.cc)
target_link_libraries(muster_registry PUBLIC muster_plugins muster_config)
muster_configure_target(muster_registry)

muster_library(app
  PUBLIC muster_config muster_framework muster_kube muster_plugins muster_rpc muster_service
  PRIVATE CLI11::CLI11 PkgConfig::RE2
  EXCEPT "/registry[.]cc$")
muster_split(muster_app subcommands subcommands/check)
# `muster check` takes the rights that Muster needs from the manifests that grant them.
muster_embed(manifests/embedded.h muster
  kInstalledClusterRole ../../manifests/base/cluster-role.yaml
  kInstalledBindings ../../manifests/base/rbac.yaml
  kNodeProtectionRole ../../manifests/protect-nodes/role.yaml)
target_compile_definitions(muster_app PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")

add_executable(muster main.cc)
target_link_libraries(muster PRIVATE muster_app muster_registry)
muster_configure_target(muster)
# kubectl finds its plugins by this name.
add_custom_command(TARGET muster POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink muster ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-muster)
