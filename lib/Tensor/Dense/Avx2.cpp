// See Tiles.h for this name, and CMakeLists.txt for the flags.
#define Eigen PplEigenAvx2
#include "Tensor/Dense/ThisBuild.h"

constinit const ppl::detail::dense::Build ppl::detail::dense::avx2 = thisBuild;
