// RUN: ppl-opt %s --ppl-guard | FileCheck %s

// It is checked once, however often it is used.
// CHECK-LABEL: @index_from_the_data
// CHECK:       ppl.check index "an index into an axis of size 3 must be a whole number from 0 to 2" {{.+}} of %i :
// CHECK-NOT:   ppl.check
// CHECK:       ppl.gather %w[%i]
// CHECK-NOT:   ppl.check
ppl.model @index_from_the_data {
  %i = ppl.data "i" : tensor<3xi64>
  %w = ppl.input "w" : tensor<3xf64>
  %once = ppl.gather %w[%i] axis 0 : tensor<3xf64>[tensor<3xi64>] -> tensor<3xf64>
  %twice = ppl.gather %once[%i] axis 0 : tensor<3xf64>[tensor<3xi64>] -> tensor<3xf64>
  ppl.output "twice" %twice : tensor<3xf64>
}

// CHECK-LABEL: @index_of_a_scatter
// CHECK:       ppl.check index "an index into an axis of size 5
ppl.model @index_of_a_scatter {
  %i = ppl.data "i" : tensor<3xi64>
  %w = ppl.input "w" : tensor<3xf64>
  %sums = ppl.scatter_add %w[%i] axis 0 : tensor<3xf64>[tensor<3xi64>] -> tensor<5xf64>
  ppl.output "sums" %sums : tensor<5xf64>
}

// CHECK-LABEL: @index_from_an_input
// CHECK-NOT:   ppl.check
// CHECK:       %[[SAFE:.+]] = arith.select %{{.+}} : tensor<3xi1>, tensor<3xi64>
// CHECK:       ppl.gather %v[%[[SAFE]]]
// CHECK:       %[[IMPOSSIBLE:.+]] = arith.constant dense<0xFFF0000000000000>
// CHECK:       %[[OBJECTIVE:.+]] = arith.select %{{.+}}, %{{.+}}, %[[IMPOSSIBLE]]
// CHECK:       ppl.objective %[[OBJECTIVE]]
ppl.model @index_from_an_input {
  %v = ppl.data "v" : tensor<3xf64>
  %w = ppl.input "w" : tensor<3xf64>
  %picked = ppl.gather %v[%w] axis 0 : tensor<3xf64>[tensor<3xf64>] -> tensor<3xf64>
  %total = ppl.sum %picked over [0] : tensor<3xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// CHECK-LABEL: @check_on_an_input
// CHECK-NOT:   ppl.check
// CHECK:       %[[OBJECTIVE:.+]] = arith.select %{{.+}}, %u,
// CHECK:       ppl.objective %[[OBJECTIVE]]
ppl.model @check_on_an_input {
  %s = ppl.data "s" : tensor<f64>
  %u = ppl.input "u" : tensor<f64>
  %above = arith.cmpf ogt, %u, %s : tensor<f64>
  ppl.check parameter "u must be above s" %above : tensor<i1> of %u : tensor<f64>
  ppl.objective %u : tensor<f64>
}

// CHECK-LABEL: @check_on_the_data
// CHECK:       ppl.check value "all must be seen" %b
ppl.model @check_on_the_data {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  ppl.check value "all must be seen" %b : tensor<3xi1> of %v : tensor<3xf64>
}

// It is clamped in the body, and its failures are counted over all steps at once.
// CHECK-LABEL: @carry_is_an_index
// CHECK:       %[[PATH:.+]] = ppl.recurrence
// CHECK:       %[[SAFE:.+]] = arith.select
// CHECK:       ppl.gather %{{.+}}[%[[SAFE]]]
// CHECK:       ppl.yield
// CHECK:       arith.cmpi {{.*}}%[[PATH]]
// CHECK:       ppl.objective
ppl.model @carry_is_an_index {
  %links = ppl.data "links" : tensor<1x3xi64>
  %start = ppl.input "start" : tensor<1xi64>
  %path = ppl.recurrence (%at = %start : tensor<1xi64>, %table = %links : tensor<1x3xi64>) {
    %next = ppl.gather %table[%at] axis 0 : tensor<3xi64>[tensor<1xi64>] -> tensor<1xi64>
    ppl.yield next(%next : tensor<1xi64>)
  } -> tensor<9x1xi64>
  %reals = arith.sitofp %path : tensor<9x1xi64> to tensor<9x1xf64>
  %total = ppl.sum %reals over [0, 1] : tensor<9x1xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
