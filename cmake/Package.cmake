# `make package`: a .deb and a tarball of the runtime component, in packages/ of the build folder.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME muster)
set(CPACK_PACKAGE_CONTACT "The Muster authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes scheduler for GPU and batch clusters")
set(CPACK_PACKAGE_DESCRIPTION "Muster starts a job's pods all together or not at all, and says why a job waits.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME muster-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} runtime /)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

include(CPack)
