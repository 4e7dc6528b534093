// RUN: ppl-opt %s --ppl-mask=keep=false | FileCheck %s --check-prefix=LITERAL
// LITERAL: %[[C:.+]] = arith.constant dense<false> : tensor<i1>
// LITERAL: ppl.sample "x" from %{{.+}} mask(%[[C]] : tensor<i1>) :
// LITERAL: ppl.deterministic "copy" (%x : tensor<f64>) : tensor<f64>
// LITERAL: ppl.factor "f" (%v : tensor<3xf64>) mask(%b, %[[C]] : tensor<3xi1>, tensor<i1>)

// The data fixes even the rank of an entry.
// RUN: ppl-opt %s --ppl-mask=input=key | FileCheck %s --check-prefix=INPUT --implicit-check-not=widens
// INPUT: %key = ppl.data "key" : tensor<*xi1>
// INPUT: ppl.sample "x" {{.+}} mask(%key : tensor<*xi1>)
// INPUT: ppl.factor "f" {{.+}} mask(%b, %key :

// RUN: ppl-opt %s --ppl-mask="input=key strict=false" | FileCheck %s --check-prefix=LENIENT
// LENIENT: ppl.sample "x" {{.+}} widens
// LENIENT: ppl.factor "f" {{.+}} widens

// RUN: ppl-opt %s -o %t
// RUN: ppl-opt %s --ppl-mask=keep=true | diff - %t

ppl.model @sites {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  %copy = ppl.deterministic "copy" (%x : tensor<f64>) : tensor<f64>
  ppl.factor "f" (%v : tensor<3xf64>) mask(%b : tensor<3xi1>)
}
