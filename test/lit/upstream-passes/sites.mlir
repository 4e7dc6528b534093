// Sites have effects, so upstream's passes neither merge nor drop them.

// RUN: ppl-opt %s --cse | FileCheck %s
// RUN: ppl-opt %s --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @equal_sites_stay_apart
// CHECK:       %[[D:.+]] = ppl.dist
// CHECK-NOT:   ppl.dist
// CHECK:       ppl.sample "first" from %[[D]]
// CHECK:       ppl.sample "second" from %[[D]]
// CHECK:       ppl.factor "f"
// CHECK:       ppl.factor "g"
ppl.model @equal_sites_stay_apart {
  %d = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %first = ppl.sample "first" from %d : tensor<f64>
  %same = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %second = ppl.sample "second" from %same : tensor<f64>
  ppl.factor "f" (%first : tensor<f64>)
  ppl.factor "g" (%first : tensor<f64>)
}

// CHECK-LABEL: @unused_statements_stay
// CHECK-NOT:   math.exp
// CHECK:       ppl.deterministic "copy"
// CHECK:       ppl.param "p"
// CHECK:       ppl.input "spare"
// CHECK:       ppl.check
// CHECK:       ppl.assume
ppl.model @unused_statements_stay {
  %s = ppl.data "s" : tensor<f64>
  %b = ppl.data "b" : tensor<3xi1>
  %n = ppl.data "n" : tensor<i64>
  %unused = math.exp %s : tensor<f64>
  %copy = ppl.deterministic "copy" (%s : tensor<f64>) : tensor<f64>
  %real = ppl.support real()
  %p = ppl.param "p" (%s : tensor<f64>) support %real : tensor<f64>
  %spare = ppl.input "spare" : tensor<f64>
  ppl.check value "all must be seen" %b : tensor<3xi1> of %s : tensor<f64>
  ppl.assume %n : tensor<i64> is dense<3> : tensor<i64>
}
