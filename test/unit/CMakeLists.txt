find_package(GTest REQUIRED)

# ppl_add_unit_tests(Folder library) builds the tests in a folder as FolderTests.
function(ppl_add_unit_tests folder library)
  set(target ${folder}Tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE PPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Test code builds several times faster unoptimised.
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE ${library} GTest::gtest_main)
  ppl_enable_warnings(${target})
  ppl_precompile(${target} Tests)
  add_test(NAME unit.${folder} COMMAND ${target} --gtest_brief=1)
endfunction()

foreach(layer Tensor Data Distributions Effects Inference)
  ppl_add_unit_tests(${layer} PPL${layer})
endforeach()
ppl_add_unit_tests(Report PPLReport)
# The compiler is tested as a user meets it: through the public headers and the shared library.
ppl_add_unit_tests(JIT pplc::pplc)
# Compiled draws and primitives have no public interface, and that of exported models has no header.
set_property(SOURCE JIT/DrawsTest.cpp JIT/ExportTest.cpp JIT/NumericPitfallsTest.cpp
  JIT/OperationsTest.cpp JIT/OverflowTest.cpp JIT/PrimitivesTest.cpp JIT/RegionTest.cpp
  JIT/RulesTest.cpp JIT/ZerosTest.cpp
  PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/lib)
ppl_add_unit_tests(Algorithms pplc::pplc)
target_sources(AlgorithmsTests PRIVATE JIT/Support.cpp)
ppl_add_unit_tests(Solvers pplc::pplc)
target_sources(SolversTests PRIVATE JIT/Support.cpp)
ppl_add_unit_tests(Sampling pplc::pplc)
target_sources(SamplingTests PRIVATE JIT/Support.cpp)
# A change of coordinates has no public interface.
set_property(SOURCE Sampling/TransportTest.cpp PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/lib)

# Only the compiler's own diagnostic can refuse x[i, j] for plain integers.
add_test(NAME unit.comma-subscript
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
    ${CMAKE_CURRENT_SOURCE_DIR}/Tensor/Inputs/comma-subscript.cc)
set_property(TEST unit.comma-subscript
  PROPERTY PASS_REGULAR_EXPRESSION "error: top-level comma expression in array subscript")
