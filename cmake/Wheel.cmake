# The cache that `pip install .` starts from: the compiler of the default preset, and no tests.
set(PPL_PYTHON ON CACHE BOOL "")
set(PPL_BUILD_TESTS OFF CACHE BOOL "")
set(PPL_PRECOMPILE ON CACHE BOOL "")
find_program(CMAKE_C_COMPILER clang-22)
find_program(CMAKE_CXX_COMPILER clang++-22)
if(NOT CMAKE_CXX_COMPILER)
  message(FATAL_ERROR "building pplc needs clang 22, LLVM 22 and a few libraries. On Debian 12, "
    "tools/install-packages.sh installs them; see docs/installing.md")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
