find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(lit)
add_subdirectory(docs)
add_subdirectory(package)
add_subdirectory(bench)
