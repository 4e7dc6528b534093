add_subdirectory(unit)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/conformance/CMakeLists.txt)
add_subdirectory(conformance)
endif()
