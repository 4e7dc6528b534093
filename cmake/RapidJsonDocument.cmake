# ppl-rapidjson-document gives RapidJSON's <rapidjson/document.h> to the development tools.
#
# In version 1.1.0 that header has an unused operator that assigns to a const member, which clang
# has rejected since version 19. The target puts a copy first in which the operator is deleted.
block()
  file(READ ${PPL_RAPIDJSON_INCLUDE_DIR}/rapidjson/document.h header)
  string(REPLACE "{ s = rhs.s; length = rhs.length; }" "= delete;" header "${header}")
  string(REPLACE "#include \"" "#include \"rapidjson/" header "${header}")
  set(patched ${PROJECT_BINARY_DIR}/patched)
  file(CONFIGURE OUTPUT ${patched}/rapidjson/document.h CONTENT "@header@" @ONLY)

  add_library(ppl-rapidjson-document INTERFACE)
  target_include_directories(ppl-rapidjson-document SYSTEM INTERFACE
    ${patched} ${PPL_RAPIDJSON_INCLUDE_DIR})
  target_compile_options(ppl-rapidjson-document INTERFACE ${PPL_RAPIDJSON_OPTIONS})
endblock()
