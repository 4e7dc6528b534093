ppl_add_layer(Model PPLData)
