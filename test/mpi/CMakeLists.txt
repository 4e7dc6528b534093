add_executable(MpiTests JobTest.cpp Models.cpp)
set_target_properties(MpiTests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(MpiTests PRIVATE -O0)
target_link_libraries(MpiTests PRIVATE pplc::mpi GTest::gtest)
ppl_enable_warnings(MpiTests)

# More ranks than cores are slow to sample, so only two run everything.
foreach(ranks_and_filter "1;Sharded/*" "2;*" "3;Sharded/*:Predictions.Score*" "8;Sharded/*")
  list(POP_FRONT ranks_and_filter ranks)
  add_test(NAME mpi.${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:MpiTests> --gtest_brief=1 --gtest_filter=${ranks_and_filter})
  list(APPEND tests mpi.${ranks})
endforeach()
add_test(NAME mpi.tool COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_tool.py
  ${MPIEXEC_EXECUTABLE} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
# Ranks wait for each other, so another test on one of their cores would slow them all. The variables
# are for Open MPI.
set_tests_properties(${tests} mpi.tool PROPERTIES PROCESSORS 2 TIMEOUT 600 ENVIRONMENT
  "OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
