# Installs pplc in a temporary folder and moves it. Then builds a copy of application/ against it
# with g++, and runs that and the installed tools.

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

# Takes the arguments of execute_process, from its first command on.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} RESULTS_VARIABLE statuses)
  list(REMOVE_ITEM statuses 0)
  if(statuses)
    file(REMOVE_RECURSE ${work})
    list(JOIN ARGN " " command)
    message(FATAL_ERROR "${command} failed: ${statuses}")
  endif()
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/installed OUTPUT_QUIET)
file(RENAME ${work}/installed ${work}/moved)

file(COPY ${CMAKE_CURRENT_LIST_DIR}/application DESTINATION ${work})
if(WITH_MPI)
  file(COPY ${CMAKE_CURRENT_LIST_DIR}/../../examples DESTINATION ${work})
endif()
run(${CMAKE_COMMAND} -S application -B build -G ${GENERATOR} -DCMAKE_CXX_COMPILER=g++
  -DCMAKE_PREFIX_PATH=${work}/moved -DWITH_MPI=${WITH_MPI})
run(${CMAKE_COMMAND} --build build)
run(${work}/build/application)

set(tools ${work}/moved/${BINDIR})
run(${tools}/ppl-opt coin.mlir COMMAND ${tools}/ppl-run describe -)
file(WRITE ${work}/coin.json "{\"heads\": [1, 0]}")
run(${tools}/ppl-run export coin.mlir --data coin.json --output coin.so)
run(${tools}/ppl-lsp --version)
if(WITH_MPI)
  run(${work}/build/visits)
  run(${tools}/ppl-run-mpi --version)
endif()

file(REMOVE_RECURSE ${work})
