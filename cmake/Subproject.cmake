# Settings for a build inside another project, as with FetchContent. They hold only in pplc's folders.

# The other project's choices for its own code would hide the library's symbols, or merge sources
# that need different flags.
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_UNITY_BUILD OFF)
# Its warnings are not ours to meet, and densities need infinities and NaN.
add_compile_options(-Wno-error -fno-fast-math -fvisibility=default)
# CMake's default is no build type, and so no optimisation.
add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")

# CMake gives a project that has no version that of its first subproject with one.
if(NOT ${CMAKE_PROJECT_NAME}_VERSION)
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()
