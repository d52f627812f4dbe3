cmake_minimum_required(VERSION 3.25)
project(ClearanceScheduler LANGUAGES CXX)

# Muster's own build defines the target, to lint this example.
if(NOT TARGET Muster::Muster)
  find_package(Muster 0.1 REQUIRED)
endif()

add_executable(clearance-scheduler main.cc)
target_link_libraries(clearance-scheduler PRIVATE Muster::Muster)
