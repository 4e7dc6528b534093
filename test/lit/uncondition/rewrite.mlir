// RUN: ppl-opt %S/../Inputs/line.mlir --ppl-uncondition | FileCheck %s --implicit-check-not=observed
// CHECK: %y = ppl.sample "y" from %{{[0-9]+}} : tensor<f64>

// RUN: ppl-opt %s --ppl-uncondition --verify-diagnostics
ppl.model @wider {
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
  %d = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @+1 {{site 'y': the model was lowered for a value of shape [2], and the pass gives one of shape []}}
  %y = ppl.sample "y" from %d observed(%values : tensor<2xf64>) : tensor<2xf64>
  ppl.factor "f" (%y : tensor<2xf64>)
}
