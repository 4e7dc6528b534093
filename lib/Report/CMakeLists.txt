ppl_add_layer(Report PPLInference PPLEffects)
