// Gradients come in the order of the inputs.
// RUN: ppl-opt %s --ppl-differentiate=wrt=c,a | FileCheck %s --implicit-check-not=ppl.output
// CHECK: ppl.output "a"
// CHECK: ppl.output "c"

ppl.model @three {
  %a = ppl.input "a" : tensor<f64>
  %other = ppl.input "other" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  ppl.objective %a : tensor<f64>
}
