ppl_add_layer(LoopTransforms PPLLoopDialect PPLModel PPLTransforms)
ppl_tablegen(LoopTransforms Passes.td Passes.h.inc -gen-pass-decls)
