ppl_add_layer(JIT PPLCodegen PPLReport)
set_property(SOURCE CodeCache.cpp Export.cpp Linker.cpp
  PROPERTY COMPILE_DEFINITIONS PPL_VERSION="${PROJECT_VERSION}")
