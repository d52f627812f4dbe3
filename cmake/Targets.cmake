# A folder is a target: these functions take every .cc file in and below the calling folder.

function(muster_configure_target target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE ${MUSTER_WARNINGS})
  # The standard library then checks front(), [] and the like, so a test cannot pass by luck.
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
endfunction()

# For files with MUSTER_VECTORISED functions, whose loops those checks slow to half their speed. The sanitizers'
# builds still check them.
function(muster_vectorised)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-U_GLIBCXX_ASSERTIONS>)
endfunction()

# muster_library(NAME [PUBLIC libs...] [PRIVATE libs...] [EXCEPT regex]) makes muster_NAME. A main.cc is left out.
function(muster_library name)
  cmake_parse_arguments(ARG "" "EXCEPT" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  if(ARG_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${ARG_EXCEPT}")
  endif()
  add_library(muster_${name} STATIC ${sources})
  target_link_libraries(muster_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  muster_configure_target(muster_${name})
endfunction()

# muster_test(NAME libs...) makes the Catch2 program NAME_test.
function(muster_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE muster_test_support ${ARGN})
  muster_configure_target(${name}_test)
  # Test bodies compile several times faster unoptimised; the code under test stays as shipped.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# Adds every subfolder that has a CMakeLists.txt, and lists their names in `out`.
function(muster_add_subfolders out)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(TRANSFORM lists REPLACE "/CMakeLists.txt$" "")
  foreach(folder IN LISTS lists)
    add_subdirectory(${folder})
  endforeach()
  set(${out} ${lists} PARENT_SCOPE)
endfunction()
