cmake_minimum_required(VERSION 3.25)
# MLIR's package configuration runs C checks.
project(pplc VERSION 0.1.0 LANGUAGES C CXX)

option(PPL_BUILD_TESTS "Build the tests, the examples and ppl-bench" ${PROJECT_IS_TOP_LEVEL})
option(PPL_PRECOMPILE "Precompile the standard, MLIR and GoogleTest headers" OFF)
option(PPL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(lib)
add_subdirectory(tools)
include(cmake/Install.cmake)

if(PPL_BUILD_TESTS)
  include(cmake/RapidJsonDocument.cmake)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(test)
endif()
