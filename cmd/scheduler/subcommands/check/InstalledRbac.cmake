# `muster check` takes the rights that Muster needs from the manifests that grant them. Each file becomes a string.
foreach(name base/cluster-role base/rbac protect-nodes/role)
  set(path ${PROJECT_SOURCE_DIR}/manifests/${name}.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/manifests/${name}.inc CONTENT "R\"yaml(@text@)yaml\"\n" @ONLY)
endforeach()
