add_test(NAME bench
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/smoke.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
