// RUN: ppl-opt %s --ppl-fuse-loops | FileCheck %s --implicit-check-not=loop.for

// CHECK-LABEL: @two_sums_over_one_map
// CHECK:       loop.for %{{.+}} < 3
// CHECK:       math.exp
// CHECK-NOT:   math.exp
// CHECK-COUNT-2:loop.store {{.+}} by add
// CHECK:       loop.return
ppl.model @two_sums_over_one_map {
  %v = ppl.data "v" : tensor<3xf64>
  %w = ppl.input "w" : tensor<3xf64>
  %exp = math.exp %w : tensor<3xf64>
  %total = ppl.sum %exp over [0] : tensor<3xf64> -> tensor<f64>
  %weighted = arith.mulf %exp, %v : tensor<3xf64>
  %other = ppl.sum %weighted over [0] : tensor<3xf64> -> tensor<f64>
  %ratio = arith.divf %other, %total : tensor<f64>
  ppl.objective %ratio : tensor<f64>
}

// The exponentials cross it in a buffer, and are not computed again.
// CHECK-LABEL: @finished_reduction_is_a_barrier
// CHECK:       loop.for
// CHECK:       math.exp
// CHECK:       loop.for
// CHECK-NOT:   math.exp
// CHECK:       arith.divf
ppl.model @finished_reduction_is_a_barrier {
  %w = ppl.input "w" : tensor<3xf64>
  %exp = math.exp %w : tensor<3xf64>
  %total = ppl.sum %exp over [0] : tensor<3xf64> -> tensor<f64>
  %totals = ppl.broadcast %total : tensor<f64> -> tensor<3xf64>
  %softmax = arith.divf %exp, %totals : tensor<3xf64>
  ppl.output "softmax" %softmax : tensor<3xf64>
}

// CHECK-LABEL: @view_is_an_address
// CHECK:       loop.for %[[I:.+]] < 2
// CHECK:       loop.load %{{.+}}[1 + 1 * %[[I]]]
ppl.model @view_is_an_address {
  %w = ppl.input "w" : tensor<3xf64>
  %tail = ppl.slice %w axis 0 from 1 length 2 : tensor<3xf64> -> tensor<2xf64>
  %total = ppl.sum %tail over [0] : tensor<2xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// CHECK-LABEL: @gather_is_a_computed_index
// CHECK:       loop.for
// CHECK:       %[[INDEX:.+]] = loop.load {{.+}} : memref<3xi64>
// CHECK:       loop.load %{{.+}}[0 + 1 * %[[INDEX]]]
ppl.model @gather_is_a_computed_index {
  %i = ppl.data "i" : tensor<3xi64>
  %w = ppl.input "w" : tensor<3xf64>
  %picked = ppl.gather %w[%i] axis 0 : tensor<3xf64>[tensor<3xi64>] -> tensor<3xf64>
  %total = ppl.sum %picked over [0] : tensor<3xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// The carry is read once, before it is overwritten.
// CHECK-LABEL: @recurrence_is_a_sequential_loop
// CHECK:       %[[CARRY:.+]] = loop.local : memref<1xf64>
// CHECK:       loop.for %[[T:.+]] < 9 sequential backwards
// CHECK:       %[[NOW:.+]] = loop.load %[[CARRY]][0]
// CHECK:       loop.load %{{.+}}[0 + 1 * %[[T]]]
// CHECK:       arith.mulf %[[NOW]]
// CHECK:       loop.store %{{.+}}, %[[CARRY]][0]
// CHECK:       loop.store %[[NOW]], %{{.+}}[0 + 1 * %[[T]]]
// CHECK-NEXT:  }
// CHECK:       loop.for
ppl.model @recurrence_is_a_sequential_loop {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<9xf64>
  %r = ppl.recurrence backwards (%c = %u : tensor<f64>, %x = %w : tensor<9xf64>) {
    %next = arith.mulf %c, %x : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  ppl.output "r" %r : tensor<9xf64>
}
