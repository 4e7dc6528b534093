find_package(GTest REQUIRED)

# One executable for each layer's folder, linked against that layer and those it uses.
foreach(layer Tensor Data Distributions Effects Codegen JIT)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources OR NOT TARGET PPL${layer})
    continue()
  endif()
  set(target ${layer}Tests)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE PPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Test code builds several times faster unoptimised.
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE PPL${layer} GTest::gtest_main)
  ppl_enable_warnings(${target})
  add_test(NAME unit.${layer} COMMAND ${target} --gtest_brief=1)
endforeach()
