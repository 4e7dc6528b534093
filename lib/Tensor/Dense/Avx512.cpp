// Tiles.h explains why Eigen is renamed. The compiler flags are in CMakeLists.txt.
#define Eigen PplEigenAvx512
#include "Tensor/Dense/ThisBuild.h"

constinit const ppl::detail::dense::Build ppl::detail::dense::avx512 = thisBuild;
