// A function with no inline form is called for each lane.
// RUN: ppl-opt %s --ppl-inline-math | FileCheck %s
// CHECK: scf.for
// CHECK: call @ppl_function

func.func @f(%a: vector<4xf64>, %x: vector<4xf64>) -> vector<4xf64> {
  %y = ppl.function "log_gamma_cdf"(%a, %x) : vector<4xf64>
  return %y : vector<4xf64>
}
