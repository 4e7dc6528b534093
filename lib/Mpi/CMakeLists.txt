# A library of its own, so that libpplc needs no MPI.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pplc-mpi SHARED ${sources})
add_library(pplc::mpi ALIAS pplc-mpi)
set_target_properties(pplc-mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH "$ORIGIN"
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(pplc-mpi PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(pplc-mpi PUBLIC pplc MPI::MPI_CXX PRIVATE "$<BUILD_INTERFACE:fmt::fmt;Eigen3::Eigen>")
target_compile_options(pplc-mpi PRIVATE "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/lib/=<pplc>/")
ppl_enable_warnings(pplc-mpi)
