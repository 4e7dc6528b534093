file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ppl-run ${sources})
target_include_directories(ppl-run PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(ppl-run PRIVATE pplc::pplc CLI11::CLI11 fmt::fmt)
# CLI11 builds several times faster unoptimised, and only parses the arguments.
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS PPL_VERSION="${PROJECT_VERSION}")
ppl_enable_warnings(ppl-run)
# As in the library, the prefix keeps these files' own lines out of a user's errors.
target_compile_options(ppl-run PRIVATE "-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=<pplc>/")
