// RUN: ppl-opt %s | ppl-opt --ppl-simplify | FileCheck %s --check-prefix=TEXT
// TEXT: ppl.with_gradient %[[G:.+]] by (%{{.+}} : tensor<4xf64>, %[[A:.+]] = %x : tensor<4xf64>) {
// TEXT: math.cos %[[A]]

// The gradient is the region's, and nothing of the op is left.
// RUN: ppl-opt %s --ppl-differentiate --ppl-simplify=sweeps \
// RUN:   | FileCheck %s --implicit-check-not=ppl.with_gradient
// CHECK: math.floor %x
// CHECK: %[[SLOPE:.+]] = math.cos %x
// CHECK: ppl.output "x" %[[SLOPE]]

ppl.model @m {
  %x = ppl.input "x" : tensor<4xf64>
  %whole = math.floor %x : tensor<4xf64>
  %r = ppl.with_gradient %g by (%y = %whole : tensor<4xf64>, %a = %x : tensor<4xf64>) {
    %slope = math.cos %a : tensor<4xf64>
    %product = arith.mulf %g, %slope : tensor<4xf64>
    ppl.yield outputs(%product : tensor<4xf64>)
  } -> tensor<4xf64>
  %total = ppl.sum %r over [0] : tensor<4xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
