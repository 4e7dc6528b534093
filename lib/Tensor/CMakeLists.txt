ppl_add_layer(Tensor Eigen3::Eigen)
