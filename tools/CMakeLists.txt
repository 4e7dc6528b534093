# ppl_add_tool(name Objects library...) builds the folder of that name. All but its Main.cpp is the
# object library Objects.
function(ppl_add_tool tool objects)
  file(GLOB sources CONFIGURE_DEPENDS ${tool}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/Main.cpp$")
  add_library(${objects} OBJECT ${sources})
  target_include_directories(${objects} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib
    ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${objects} PUBLIC ${ARGN})
  add_executable(${tool} ${tool}/Main.cpp)
  target_link_libraries(${tool} PRIVATE ${objects} pplc)
  ppl_enable_warnings(${objects})
  ppl_enable_warnings(${tool})
endfunction()

# These two are MLIR's own tools, with pplc's dialects.
add_executable(ppl-lsp ppl-lsp/Main.cpp)
target_include_directories(ppl-lsp PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(ppl-lsp PRIVATE pplc ppl-mlir)
ppl_enable_warnings(ppl-lsp)
ppl_add_tool(ppl-opt PPLOpt ppl-mlir)

ppl_add_tool(ppl-run PPLRun CLI11::CLI11 fmt::fmt)
# As in the library, the prefix keeps these files' own lines out of a user's errors.
target_compile_options(PPLRun PRIVATE "-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/ppl-run/=<pplc>/")
# CLI11 builds several times faster unoptimised, and only parses the arguments.
set_property(SOURCE ppl-run/CommandLine.cpp PROPERTY COMPILE_OPTIONS -O0)
set_property(SOURCE ppl-lsp/Main.cpp ppl-opt/Opt.cpp ppl-run/CommandLine.cpp
  PROPERTY COMPILE_DEFINITIONS PPL_VERSION="${PROJECT_VERSION}")

if(PPL_MPI)
  add_executable(ppl-run-mpi ppl-run-mpi/Main.cpp ppl-run-mpi/MpiHost.cpp)
  target_link_libraries(ppl-run-mpi PRIVATE PPLRun pplc::mpi)
  ppl_enable_warnings(ppl-run-mpi)
endif()
