cmake_minimum_required(VERSION 3.25)
project(application LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(pplc GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(pplc)
else()
  find_package(pplc 1.0 REQUIRED)
endif()

add_executable(application Main.cpp)
target_compile_options(application PRIVATE -Wall -Wextra -Werror)
target_link_libraries(application PRIVATE pplc::pplc)

if(WITH_MPI)
  find_package(pplc 1.0 REQUIRED COMPONENTS mpi)
  add_executable(visits ../examples/mpi/visits.cpp)
  target_link_libraries(visits PRIVATE pplc::mpi)
endif()

if(INSTALL_ITSELF)
  include(GNUInstallDirs)
  set_target_properties(application PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS application pplc PPLRuntime)
endif()

enable_testing()
add_test(NAME application COMMAND application)
