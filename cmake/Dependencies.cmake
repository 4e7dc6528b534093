find_program(PPL_LLVM_CONFIG llvm-config-22 REQUIRED)
execute_process(COMMAND ${PPL_LLVM_CONFIG} --prefix
  OUTPUT_VARIABLE PPL_LLVM_PREFIX OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(MLIR REQUIRED CONFIG HINTS ${PPL_LLVM_PREFIX}/lib/cmake/mlir)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(Boost REQUIRED)
find_package(TBB REQUIRED)
find_library(PPL_CSV_LIBRARY csv REQUIRED)
find_library(PPL_LBFGS_LIBRARY lbfgs REQUIRED)
find_library(PPL_UTF8PROC_LIBRARY utf8proc REQUIRED)
find_path(PPL_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_path(PPL_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

add_library(ppl-mlir INTERFACE)
target_include_directories(ppl-mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(ppl-mlir INTERFACE MLIR LLVM)

if(PPL_MPI)
  # pplc uses MPI's C interface alone.
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
endif()
