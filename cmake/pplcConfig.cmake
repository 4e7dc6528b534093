# pplc::pplc needs no other package. The component mpi adds pplc::mpi, and needs MPI.
include(${CMAKE_CURRENT_LIST_DIR}/pplcTargets.cmake)

foreach(pplc_component IN LISTS pplc_FIND_COMPONENTS)
  if(pplc_component STREQUAL "mpi" AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/pplcMpiTargets.cmake)
    include(CMakeFindDependencyMacro)
    find_dependency(MPI 3.0 COMPONENTS CXX)
    include(${CMAKE_CURRENT_LIST_DIR}/pplcMpiTargets.cmake)
    set(pplc_mpi_FOUND TRUE)
  elseif(pplc_FIND_REQUIRED_${pplc_component})
    set(pplc_FOUND FALSE)
    set(pplc_NOT_FOUND_MESSAGE
      "This pplc has no component ${pplc_component}. One that is built with -DPPL_MPI=ON has mpi.")
  endif()
endforeach()
