// This must not compile.

#include <ppl/Tensor/Tensor.h>

ppl::Tensor element(const ppl::Tensor &x, int i, int j) { return x[i, j]; }
