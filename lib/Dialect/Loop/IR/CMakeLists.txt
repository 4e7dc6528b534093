ppl_add_layer(LoopDialect PPLDialect)
ppl_tablegen(LoopDialect Ops.td
  Dialect.h.inc -gen-dialect-decls Dialect.cpp.inc -gen-dialect-defs
  Enums.h.inc -gen-enum-decls Enums.cpp.inc -gen-enum-defs
  Ops.h.inc -gen-op-decls Ops.cpp.inc -gen-op-defs)
