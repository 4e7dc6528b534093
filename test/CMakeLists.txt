find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/Environment.cmake)

add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(fuzz)
add_subdirectory(lit)
add_subdirectory(releases)
add_subdirectory(docs)
add_subdirectory(package)
add_subdirectory(bench)
