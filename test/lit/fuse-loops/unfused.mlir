// RUN: ppl-opt %s --ppl-fuse-loops=fuse=false | FileCheck %s
// CHECK: loop.for
// CHECK: math.exp
// CHECK: loop.for
// CHECK: by add

ppl.model @unfused {
  %w = ppl.input "w" : tensor<3xf64>
  %exp = math.exp %w : tensor<3xf64>
  %total = ppl.sum %exp over [0] : tensor<3xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
