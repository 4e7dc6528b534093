# These two are MLIR's own tools, with pplc's dialects.
foreach(tool ppl-lsp ppl-opt)
  add_executable(${tool} ${tool}/Main.cpp)
  target_compile_definitions(${tool} PRIVATE PPL_VERSION="${PROJECT_VERSION}")
  target_include_directories(${tool} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${tool} PRIVATE pplc ppl-mlir)
  ppl_enable_warnings(${tool})
endforeach()

add_subdirectory(ppl-run)
