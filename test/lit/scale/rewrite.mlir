// RUN: ppl-opt %s --ppl-scale=by=0.5 | FileCheck %s --check-prefix=LITERAL
// LITERAL: %[[C:.+]] = arith.constant dense<5.000000e-01> : tensor<f64>
// LITERAL: ppl.sample "x" from %{{.+}} scale(%[[C]] : tensor<f64>) :
// LITERAL: ppl.deterministic "copy" (%x : tensor<f64>) : tensor<f64>
// LITERAL: ppl.factor "f" (%v : tensor<3xf64>) scale(%v, %[[C]] : tensor<3xf64>, tensor<f64>)

// The data fixes even the rank of an entry.
// RUN: ppl-opt %s --ppl-scale=input=key | FileCheck %s --check-prefix=INPUT --implicit-check-not=widens
// INPUT: %key = ppl.data "key" : tensor<*xf64>
// INPUT: ppl.sample "x" {{.+}} scale(%key : tensor<*xf64>)
// INPUT: ppl.factor "f" {{.+}} scale(%v, %key :

// RUN: ppl-opt %s --ppl-scale="input=key strict=false" | FileCheck %s --check-prefix=LENIENT
// LENIENT: ppl.sample "x" {{.+}} widens
// LENIENT: ppl.factor "f" {{.+}} widens

// RUN: ppl-opt %s -o %t
// RUN: ppl-opt %s --ppl-scale=by=1 | diff - %t

ppl.model @sites {
  %v = ppl.data "v" : tensor<3xf64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  %copy = ppl.deterministic "copy" (%x : tensor<f64>) : tensor<f64>
  ppl.factor "f" (%v : tensor<3xf64>) scale(%v : tensor<3xf64>)
}
