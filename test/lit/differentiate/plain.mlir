// A plain adjoint does not tell the elements that a gather has left out from the others.
// RUN: ppl-opt %s --ppl-differentiate=plain=true | FileCheck %s --implicit-check-not=arith.select
// RUN: ppl-opt %s --ppl-differentiate | FileCheck %s --check-prefix=CAREFUL

// CHECK: %[[COUNTS:.*]] = ppl.scatter_add
// CHECK: %[[SLOPE:.*]] = arith.divf %[[COUNTS]],
// CHECK: ppl.output "p" %[[SLOPE]]

// CAREFUL: %[[SLOPE:.*]] = arith.select
// CAREFUL: ppl.output "p" %[[SLOPE]]

ppl.model @logarithms_that_are_picked {
  %p = ppl.input "p" : tensor<3xf64>
  %i = ppl.data "i" : tensor<5xi64>
  %logs = math.log %p : tensor<3xf64>
  %picked = ppl.gather %logs[%i] axis 0 : tensor<3xf64>[tensor<5xi64>] -> tensor<5xf64>
  %total = ppl.sum %picked over [0] : tensor<5xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
