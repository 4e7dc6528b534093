add_test(NAME bench
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/smoke.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# The work is counted for one x86-64 processor, which only such a machine can plan for.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_test(NAME bench.guard
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/guard.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
