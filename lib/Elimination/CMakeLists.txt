ppl_add_layer(Elimination PPLTensor)
