cmake_minimum_required(VERSION 3.25)
project(Muster VERSION 0.1.0 LANGUAGES CXX)

option(MUSTER_BUILD_TESTS "Build the tests and benchmarks" ON)
option(MUSTER_FUZZ "Link the fuzz targets; the preset fuzz sets the flags that they need" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(cel)
add_subdirectory(proto)
add_subdirectory(kube)
add_subdirectory(framework)
add_subdirectory(plugins)
add_subdirectory(service)
add_subdirectory(sim)
add_subdirectory(cmd/scheduler)
include(cmake/Install.cmake)

if(MUSTER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  # For lint alone: a test builds it against the installed package.
  add_subdirectory(examples/plugin EXCLUDE_FROM_ALL)
  muster_configure_target(clearance-scheduler)
endif()
