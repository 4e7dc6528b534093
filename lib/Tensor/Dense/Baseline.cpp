// See Tiles.h for this name, and CMakeLists.txt for the flags.
#define Eigen PplEigenBaseline
#include "Tensor/Dense/ThisBuild.h"

constinit const ppl::detail::dense::Build ppl::detail::dense::baseline = thisBuild;
