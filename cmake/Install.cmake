# Installs the library, its public headers, the tools, the manual and a relocatable CMake package.
include(CMakePackageConfigHelpers)

# The tools find libpplc beside them, and libMLIR in LLVM's folder, which the loader does not search.
file(RELATIVE_PATH PPL_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(PPL_TOOLS ppl-lsp ppl-opt ppl-run)
if(PPL_MPI)
  list(APPEND PPL_TOOLS ppl-run-mpi)
endif()
set_target_properties(${PPL_TOOLS} PROPERTIES
  INSTALL_RPATH "$ORIGIN/${PPL_BIN_TO_LIB}" INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS pplc EXPORT pplcTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${PPL_TOOLS} PPLRuntime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ppl TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(PPL_PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/pplc)
install(EXPORT pplcTargets NAMESPACE pplc:: DESTINATION ${PPL_PACKAGE_DIR})
if(PPL_MPI)
  install(TARGETS pplc-mpi EXPORT pplcMpiTargets)
  install(EXPORT pplcMpiTargets NAMESPACE pplc:: DESTINATION ${PPL_PACKAGE_DIR})
endif()
write_basic_package_version_file(pplcConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/pplcConfig.cmake ${PROJECT_BINARY_DIR}/pplcConfigVersion.cmake
  DESTINATION ${PPL_PACKAGE_DIR})
