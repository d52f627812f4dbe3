# find_package(Muster) defines Muster::Muster: the whole scheduler but for main().

# The libraries are static, so a program links all that they do.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/MusterTargets.cmake)
