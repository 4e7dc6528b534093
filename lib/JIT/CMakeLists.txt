ppl_add_layer(JIT PPLCodegen PPLReport)
set_property(SOURCE Export.cpp Native/CodeCache.cpp Native/Linker.cpp
  PROPERTY COMPILE_DEFINITIONS PPL_VERSION="${PROJECT_VERSION}")
