ppl_add_layer(Inference PPLModel TBB::tbb ${PPL_LBFGS_LIBRARY})
