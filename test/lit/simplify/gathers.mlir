// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// CHECK-LABEL: @gather_by_a_range_is_a_view
// CHECK-NOT:   ppl.gather
// CHECK:       ppl.slice %w axis 0 from 2 length 3
// CHECK-NOT:   ppl.gather
ppl.model @gather_by_a_range_is_a_view {
  %w = ppl.input "w" : tensor<5xf64>
  %steps = ppl.iota : tensor<3xi64>
  %two = arith.constant dense<2> : tensor<3xi64>
  %later = arith.addi %steps, %two : tensor<3xi64>
  %r = ppl.gather %w[%later] axis 0 : tensor<5xf64>[tensor<3xi64>] -> tensor<3xf64>
  ppl.output "r" %r : tensor<3xf64>
}

// CHECK-LABEL: @range_past_the_end_is_left_to_be_checked
// CHECK:       ppl.gather %w
ppl.model @range_past_the_end_is_left_to_be_checked {
  %w = ppl.input "w" : tensor<2xf64>
  %steps = ppl.iota : tensor<3xi64>
  %r = ppl.gather %w[%steps] axis 0 : tensor<2xf64>[tensor<3xi64>] -> tensor<3xf64>
  ppl.output "r" %r : tensor<3xf64>
}

// CHECK-LABEL: @states_over_a_plate
// CHECK-NOT:   {{ppl.gather|math.log}}
// CHECK:       %[[COLUMN:.+]] = ppl.reshape %u : tensor<2xf64> -> tensor<2x1xf64>
// CHECK-NEXT:  ppl.broadcast %[[COLUMN]] : tensor<2x1xf64> -> tensor<2x9xf64>
ppl.model @states_over_a_plate {
  %u = ppl.input "u" : tensor<2xf64>
  %scale = math.exp %u : tensor<2xf64>
  %table = ppl.reshape %scale : tensor<2xf64> -> tensor<1x2xf64>
  %states = ppl.iota : tensor<2xi64>
  %column = ppl.reshape %states : tensor<2xi64> -> tensor<2x1xi64>
  %z = ppl.broadcast %column : tensor<2x1xi64> -> tensor<2x9xi64>
  %picked = ppl.gather %table[%z] axis 1 : tensor<1x2xf64>[tensor<2x9xi64>] -> tensor<2x9xf64>
  %r = math.log %picked : tensor<2x9xf64>
  ppl.output "r" %r : tensor<2x9xf64>
}

// CHECK-LABEL: @condition_that_always_holds
// CHECK-NOT:   arith.select
// CHECK:       ppl.output "r" %w
ppl.model @condition_that_always_holds {
  %w = ppl.input "w" : tensor<3xf64>
  %v = ppl.input "v" : tensor<3xf64>
  %steps = ppl.iota : tensor<3xi64>
  %three = arith.constant dense<3> : tensor<3xi64>
  %inside = arith.cmpi slt, %steps, %three : tensor<3xi64>
  %r = arith.select %inside, %w, %v : tensor<3xi1>, tensor<3xf64>
  ppl.output "r" %r : tensor<3xf64>
}

// CHECK-LABEL: @function_runs_on_the_table
// CHECK:       %[[LOG:.+]] = math.log %w : tensor<3xf64>
// CHECK:       ppl.gather %[[LOG]]
ppl.model @function_runs_on_the_table {
  %i = ppl.data "i" : tensor<100xi64>
  %w = ppl.input "w" : tensor<3xf64>
  %rows = ppl.gather %w[%i] axis 0 : tensor<3xf64>[tensor<100xi64>] -> tensor<100xf64>
  %r = math.log %rows : tensor<100xf64>
  ppl.output "r" %r : tensor<100xf64>
}

// CHECK-LABEL: @large_table_stays
// CHECK:       math.log {{.+}} : tensor<3xf64>
ppl.model @large_table_stays {
  %i = ppl.data "i" : tensor<3xi64>
  %w = ppl.input "w" : tensor<100xf64>
  %rows = ppl.gather %w[%i] axis 0 : tensor<100xf64>[tensor<3xi64>] -> tensor<3xf64>
  %r = math.log %rows : tensor<3xf64>
  ppl.output "r" %r : tensor<3xf64>
}

// CHECK-LABEL: @sum_over_two_indices_counts_their_pairs
// CHECK:       ppl.scatter_add {{.+}} -> tensor<12xf64>
// CHECK:       math.log {{.+}} : tensor<3x4xf64>
// CHECK:       ppl.mul_or_zero
// CHECK:       ppl.sum {{.+}} over [0] : tensor<12xf64>
ppl.model @sum_over_two_indices_counts_their_pairs {
  %i = ppl.data "i" : tensor<100xi64>
  %j = ppl.data "j" : tensor<100xi64>
  %v = ppl.input "v" : tensor<3xf64>
  %w = ppl.input "w" : tensor<4xf64>
  %a = ppl.gather %v[%i] axis 0 : tensor<3xf64>[tensor<100xi64>] -> tensor<100xf64>
  %b = ppl.gather %w[%j] axis 0 : tensor<4xf64>[tensor<100xi64>] -> tensor<100xf64>
  %both = arith.addf %a, %b : tensor<100xf64>
  %logs = math.log %both : tensor<100xf64>
  %total = ppl.sum %logs over [0] : tensor<100xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
