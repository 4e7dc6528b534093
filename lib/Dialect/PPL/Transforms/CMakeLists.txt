ppl_add_layer(Transforms PPLBridge PPLElimination)
ppl_tablegen(Transforms Passes.td Passes.h.inc -gen-pass-decls)
