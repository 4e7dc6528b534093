add_executable(ppl-opt Main.cpp)
target_include_directories(ppl-opt PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(ppl-opt PRIVATE pplc ppl-mlir)
ppl_enable_warnings(ppl-opt)
