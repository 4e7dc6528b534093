ppl_add_layer(Codegen PPLLoopTransforms TBB::tbb)
ppl_tablegen(Codegen Passes.td Passes.h.inc -gen-pass-decls)
