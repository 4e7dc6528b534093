ppl_add_layer(JIT PPLCodegen)
