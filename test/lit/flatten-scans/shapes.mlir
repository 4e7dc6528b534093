// Carries that feed each other share a loop, and keep their shapes and element types.
// RUN: ppl-opt %s --ppl-flatten-scans | ppl-opt | FileCheck %s
// CHECK: ppl.recurrence (%{{.+}} : tensor<2x3xf64>, %{{.+}} : tensor<i1>) over () {
// CHECK: } -> tensor<9x2x3xf64>, tensor<9xi1>

ppl.model @shapes {
  %x = ppl.input "x" : tensor<2x3xf64>
  %true = arith.constant dense<true> : tensor<i1>
  %zero = arith.constant dense<0.0> : tensor<f64>
  ppl.scan %t < 9 carrying(%table = %x : tensor<2x3xf64>, %flag = %true : tensor<i1>) {
    %flags = ppl.broadcast %flag : tensor<i1> -> tensor<2x3xi1>
    %wave = math.cos %table : tensor<2x3xf64>
    %next = arith.select %flags, %wave, %table : tensor<2x3xi1>, tensor<2x3xf64>
    %total = ppl.sum %table over [0, 1] : tensor<2x3xf64> -> tensor<f64>
    %positive = arith.cmpf ogt, %total, %zero : tensor<f64>
    ppl.factor "f" (%total : tensor<f64>)
    ppl.yield next(%next, %positive : tensor<2x3xf64>, tensor<i1>)
  }
}
