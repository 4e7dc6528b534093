cmake_minimum_required(VERSION 3.25)
# MLIR's package configuration runs C checks.
project(pplc VERSION 1.0.0 LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  option(PPL_BUILD_TESTS "Build the tests, the examples and ppl-bench" ON)
  option(PPL_PRECOMPILE "Precompile the standard, MLIR and GoogleTest headers" OFF)
  option(PPL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  include(GNUInstallDirs)
else()
  include(cmake/Subproject.cmake)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(lib)
# Another project gets the library alone: no tools, no install rules and no tests.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

find_package(CLI11 REQUIRED)
add_subdirectory(tools)
include(cmake/Install.cmake)
include(cmake/DebianPackage.cmake)

if(PPL_BUILD_TESTS)
  include(cmake/RapidJsonDocument.cmake)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(test)
endif()
