// Sums over tables that need not be made.
// RUN: ppl-opt %s --ppl-simplify --show-remarks 2> %t.remarks | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=remark: < %t.remarks

// sum_t where(t < k, a[t], b[t]) => running sums of a and, from the end, of b
// CHECK-LABEL: @threshold
// CHECK-NOT:   tensor<16x16xf64>
// CHECK:       ppl.cumsum
// CHECK-NOT:   tensor<16x16xf64>
// CHECK:       ppl.cumsum {{.+}} backwards
// CHECK-NOT:   tensor<16x16xf64>
ppl.model @threshold {
  %a = ppl.input "a" : tensor<16xf64>
  %b = ppl.input "b" : tensor<16xf64>
  %t = ppl.iota : tensor<16xi64>
  %ts = ppl.broadcast %t : tensor<16xi64> -> tensor<16x16xi64>
  %ks = ppl.transpose %ts order [1, 0] : tensor<16x16xi64> -> tensor<16x16xi64>
  %early = arith.cmpi slt, %ts, %ks : tensor<16x16xi64>
  %as = ppl.broadcast %a : tensor<16xf64> -> tensor<16x16xf64>
  %bs = ppl.broadcast %b : tensor<16xf64> -> tensor<16x16xf64>
  %table = arith.select %early, %as, %bs : tensor<16x16xi1>, tensor<16x16xf64>
  %r = ppl.sum %table over [1] : tensor<16x16xf64> -> tensor<16xf64>
  ppl.output "r" %r : tensor<16xf64>
}

// CHECK-LABEL: @terms_that_read_the_threshold_stay
// CHECK-NOT:   ppl.cumsum
// CHECK:       ppl.sum {{.+}} : tensor<16x16xf64> -> tensor<16xf64>
// REMARK:      model.cpp:5:1: remark: every term is computed for every threshold
ppl.model @terms_that_read_the_threshold_stay {
  %a = ppl.input "a" : tensor<16x16xf64>
  %b = ppl.input "b" : tensor<16x16xf64>
  %t = ppl.iota : tensor<16xi64>
  %ts = ppl.broadcast %t : tensor<16xi64> -> tensor<16x16xi64>
  %ks = ppl.transpose %ts order [1, 0] : tensor<16x16xi64> -> tensor<16x16xi64>
  %early = arith.cmpi slt, %ts, %ks : tensor<16x16xi64> loc("model.cpp":5:1)
  %table = arith.select %early, %a, %b : tensor<16x16xi1>, tensor<16x16xf64>
  %r = ppl.sum %table over [1] : tensor<16x16xf64> -> tensor<16xf64>
  ppl.output "r" %r : tensor<16xf64>
}

// sum_v (n - y[v]) x[v] => (n - max y) sum_v x[v] + sum_v (max y - y[v]) x[v]
// CHECK-LABEL: @counts
// CHECK-NOT:   tensor<32x4xf64>
// CHECK:       ppl.sum {{.+}} : tensor<1x4xf64> -> tensor<1xf64>
// CHECK-NOT:   tensor<32x4xf64>
ppl.model @counts {
  %x = ppl.input "x" : tensor<4xf64>
  %n = ppl.data "n" : tensor<32x1xf64>
  %y = ppl.data "y" : tensor<4xf64>
  %xs = ppl.broadcast %x : tensor<4xf64> -> tensor<32x4xf64>
  %ns = ppl.broadcast %n : tensor<32x1xf64> -> tensor<32x4xf64>
  %ys = ppl.broadcast %y : tensor<4xf64> -> tensor<32x4xf64>
  %missed = arith.subf %ns, %ys : tensor<32x4xf64>
  %table = ppl.mul_or_zero %missed, %xs : tensor<32x4xf64>
  %r = ppl.sum %table over [1] : tensor<32x4xf64> -> tensor<32xf64>
  ppl.output "r" %r : tensor<32xf64>
}

// sum_v f(z p[v]) => where(z == 0, sum_v f(0), sum_v f(p[v]))
// CHECK-LABEL: @two_states
// CHECK:       math.cos {{.+}} : tensor<{{(1x)?}}64xf64>
// CHECK-NOT:   tensor<2x64xf64>
ppl.model @two_states {
  %p = ppl.input "p" : tensor<64xf64>
  %z = arith.constant dense<[[0.0], [1.0]]> : tensor<2x1xf64>
  %ps = ppl.broadcast %p : tensor<64xf64> -> tensor<2x64xf64>
  %zs = ppl.broadcast %z : tensor<2x1xf64> -> tensor<2x64xf64>
  %seen = arith.mulf %zs, %ps : tensor<2x64xf64>
  %table = math.cos %seen : tensor<2x64xf64>
  %r = ppl.sum %table over [1] : tensor<2x64xf64> -> tensor<2xf64>
  ppl.output "r" %r : tensor<2xf64>
}

// CHECK-LABEL: @a_panel_of_indices
// CHECK:       %[[LOGS:.+]] = math.log %{{.+}} : tensor<3x1xf64>
// CHECK:       ppl.gather %[[LOGS]]{{.+}} -> tensor<20x30xf64>
ppl.model @a_panel_of_indices {
  %table = ppl.input "table" : tensor<3x1xf64>
  %i = ppl.data "i" : tensor<20x30xi64>
  %cells = ppl.gather %table[%i] axis 0 : tensor<3x1xf64>[tensor<20x30xi64>] -> tensor<20x30xf64>
  %r = math.log %cells : tensor<20x30xf64>
  ppl.output "r" %r : tensor<20x30xf64>
}
