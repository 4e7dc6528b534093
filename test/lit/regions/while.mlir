// RUN: ppl-opt %s | ppl-opt | FileCheck %s --check-prefix=TEXT
// RUN: ppl-opt %s --emit-bytecode | ppl-opt | FileCheck %s --check-prefix=TEXT
// TEXT: ppl.while at most 50 (%{{.+}} : tensor<i1>, %{{.+}} : tensor<f64>) {

// What no carry feeds leaves the loop.
// RUN: ppl-opt %s --ppl-simplify | FileCheck %s --check-prefix=HOISTED
// HOISTED: math.exp
// HOISTED: ppl.while
// HOISTED-NOT: math.exp

// The adjoint is a second loop, which reads the history of the first.
// RUN: ppl-opt %s --ppl-differentiate --ppl-guard --ppl-simplify=sweeps | FileCheck %s --check-prefix=GRADIENT
// GRADIENT: ppl.while history at most 50
// GRADIENT: ppl.while
// GRADIENT-NOT: ppl.while

// A loop that has not ended makes the objective -inf.
// RUN: ppl-opt %s --ppl-guard | FileCheck %s --check-prefix=GUARD
// GUARD: %[[LOOP:.+]]:3 = ppl.while
// GUARD: arith.xori %[[LOOP]]#0
// GUARD: dense<0xFFF0000000000000>

// RUN: ppl-opt %s --ppl-compile=until=loops | ppl-opt | FileCheck %s --check-prefix=LOOPS
// LOOPS-COUNT-2: loop.for %{{.+}} < 50 sequential while
// RUN: ppl-opt %s --ppl-compile=until=vectors | FileCheck %s --check-prefix=VECTORS
// VECTORS: scf.while

ppl.model @fixed_point {
  %u = ppl.input "u" : tensor<f64>
  %true = arith.constant dense<true> : tensor<i1>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %r:3 = ppl.while at most 50 (%more = %true : tensor<i1>, %x = %zero : tensor<f64>) {
    %rate = math.exp %u : tensor<f64>
    %wave = math.cos %x : tensor<f64>
    %next = arith.mulf %rate, %wave : tensor<f64>
    %moves = arith.cmpf one, %x, %next : tensor<f64>
    ppl.yield next(%moves, %next : tensor<i1>, tensor<f64>)
  } -> tensor<i1>, tensor<f64>, tensor<i64>
  ppl.objective %r#1 : tensor<f64>
}
