# PPL_SANITIZER is "address", which includes undefined behaviour and builds the fuzzers, or "thread".
set(PPL_SANITIZER "" CACHE STRING "Instrument every target: address or thread")

if(PPL_SANITIZER STREQUAL "address")
  # The check of calls reads the bytes before a function, which for generated code may be unmapped.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
  add_compile_definitions(PPL_SANITIZED)
  add_link_options(-fsanitize=address,undefined)
  set(PPL_RAPIDJSON_OPTIONS -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/rapidjson-ignorelist.txt)
elseif(PPL_SANITIZER STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_compile_definitions(PPL_SANITIZED PPL_THREAD_SANITIZER)
  add_link_options(-fsanitize=thread)
elseif(PPL_SANITIZER)
  message(FATAL_ERROR "PPL_SANITIZER must be address or thread, but it is ${PPL_SANITIZER}")
endif()
