# `cpack` in the build folder makes a .deb of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pplc maintainers" CACHE STRING "The .deb's maintainer, as Name <address>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "probabilistic programming for C++, with a compiler")
set(CPACK_PACKAGE_DESCRIPTION
  "pplc has Pyro's effect handlers for C++. It compiles a model's log density and\n\
gradient with MLIR, for NUTS and variational inference. This package has the\n\
library, its headers and CMake package, ppl-run, ppl-opt and ppl-lsp.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Exporting a model runs the C++ compiler, as a linker.
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.25), graphviz")
# shlibs lets dpkg-shlibdeps find pplc for an application's own package.
block(PROPAGATE CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA)
  set(control ${PROJECT_BINARY_DIR}/debian)
  get_target_property(soversion pplc SOVERSION)
  math(EXPR next "${PROJECT_VERSION_MINOR} + 1")
  file(WRITE ${control}/shlibs
    "libpplc ${soversion} pplc (>= ${soversion}), pplc (<< ${PROJECT_VERSION_MAJOR}.${next})\n")
  file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
endblock()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
