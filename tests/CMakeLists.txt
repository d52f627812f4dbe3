find_package(Catch2 REQUIRED)

# The fixtures that tests and benchmarks share.
muster_sources(sources support)
list(FILTER sources EXCLUDE REGEX "/catch_main[.]cc$")
add_library(muster_test_world STATIC ${sources})
target_link_libraries(muster_test_world PUBLIC muster_registry muster_sim)
muster_configure_target(muster_test_world)

add_library(muster_test_main STATIC support/catch_main.cc)
target_link_libraries(muster_test_main PUBLIC Catch2::Catch2 $<TARGET_NAME_IF_EXISTS:Catch2::Catch2WithMain>)
muster_configure_target(muster_test_main)
target_compile_options(muster_test_main PRIVATE -O0)

# muster_test(NAME FOLDERS folders... LINK libs...) makes the Catch2 program NAME_test.
function(muster_test name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINK" ${ARGN})
  muster_sources(sources ${ARG_FOLDERS})
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE muster_test_main ${ARG_LINK})
  muster_configure_target(${name}_test)
  # Test bodies compile several times faster unoptimised; the code under test stays as shipped.
  target_compile_options(${name}_test PRIVATE -O0)
  # This leaves out the try block around each assertion. An exception still fails its test.
  target_compile_definitions(${name}_test PRIVATE CATCH_CONFIG_FAST_COMPILE)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# This one runs longest, so ctest must start it first.
muster_test(simulation FOLDERS simulation LINK muster_test_world muster_app)
muster_split(simulation_test simulation/jobs simulation/jobs/models simulation/queues)
# Its own bookkeeping is most of a seed's time.
target_compile_options(simulation_test PRIVATE -O1)

muster_test(app FOLDERS cmd explain service sim LINK muster_test_world muster_app muster_rpc_stubs OpenSSL::SSL)

muster_test(kube FOLDERS kube LINK muster_kube muster_sim OpenSSL::SSL PkgConfig::NGHTTP2)

muster_test(plugins FOLDERS plugins LINK muster_test_world)
muster_split(plugins_test plugins/dra plugins/gang plugins/queues "plugins/preemption|plugins/reservation" plugins/topology
             plugins/consolidation "plugins/gang/admission|plugins/provisioning")

muster_test(framework FOLDERS framework LINK muster_test_world)

muster_test(base FOLDERS base cel proto LINK muster_cel muster_proto)
target_compile_definitions(base_test PRIVATE CASES_FILE="${CMAKE_CURRENT_SOURCE_DIR}/cel/cases.txt")

add_subdirectory(fuzz)
