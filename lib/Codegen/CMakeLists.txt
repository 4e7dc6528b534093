ppl_add_layer(Codegen PPLLoopTransforms)
ppl_tablegen(Codegen Passes.td Passes.h.inc -gen-pass-decls)
