# muster_embed(HEADER NAMESPACE NAME "file;file" ...) generates a header with a string constant for each NAME, which is the
# text of its files. Paths are relative to the calling folder.
function(muster_embed header namespace)
  set(constants "")
  math(EXPR last "${ARGC} - 2")
  foreach(index RANGE 2 ${last} 2)
    math(EXPR next "${index} + 1")
    set(text "")
    foreach(path IN LISTS ARGV${next})
      file(READ ${path} part)
      string(APPEND text "${part}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    endforeach()
    string(APPEND constants "inline constexpr std::string_view ${ARGV${index}} = R\"embedded(${text})embedded\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${header} @ONLY CONTENT
       "#pragma once\n#include <string_view>\nnamespace @namespace@ {\n@constants@}\n")
endfunction()
