// Elements that run apart are lanes round the loop, so each group ends by itself.
// RUN: ppl-opt %s --ppl-compile="until=loops width=4" | ppl-opt | FileCheck %s
// CHECK:      loop.for %{{.+}} < 40 lanes
// CHECK:      {{^}}      loop.for %{{.+}} < 50 sequential while

// A solver's fault counts as a failure, and all its elements are tallied by one call.
// RUN: ppl-opt %s --ppl-guard | FileCheck %s --check-prefix=GUARD
// GUARD: ppl.function "fault_of_root"(%{{.+}}) : tensor<f64>
// GUARD: dense<0xFFF0000000000000>

ppl.model @halving {
  %u = ppl.input "u" : tensor<40xf64>
  %one = arith.constant dense<1.0> : tensor<40xf64>
  %half = arith.constant dense<0.5> : tensor<40xf64>
  %start = ppl.detach %u : tensor<40xf64>
  %large = arith.cmpf ogt, %start, %one : tensor<40xf64>
  %r:3 = ppl.while at most 50 (%more = %large : tensor<40xi1>, %x = %start : tensor<40xf64>) {
    %less = arith.mulf %half, %x : tensor<40xf64>
    %next = arith.select %more, %less, %x : tensor<40xi1>, tensor<40xf64>
    %again = arith.cmpf ogt, %next, %one : tensor<40xf64>
    ppl.yield next(%again, %next : tensor<40xi1>, tensor<40xf64>)
  } -> tensor<40xi1>, tensor<40xf64>, tensor<i64>
  %whole = math.floor %r#1 : tensor<40xf64>
  %zero = ppl.function "fault_of_root"(%whole) : tensor<40xf64>
  %sum = arith.addf %r#1, %zero : tensor<40xf64>
  %total = ppl.sum %sum over [0] : tensor<40xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
