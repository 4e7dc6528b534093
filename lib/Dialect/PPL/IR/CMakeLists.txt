ppl_add_layer(Dialect PPLEffects PPLModel ppl-mlir)
ppl_tablegen(Dialect Ops.td
  Dialect.h.inc -gen-dialect-decls Dialect.cpp.inc -gen-dialect-defs
  Types.h.inc -gen-typedef-decls Types.cpp.inc -gen-typedef-defs
  Ops.h.inc -gen-op-decls Ops.cpp.inc -gen-op-defs)
