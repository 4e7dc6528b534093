// RUN: ppl-opt %s --ppl-simplify | FileCheck %s --check-prefixes=CHECK,CHAIN
// RUN: ppl-opt %s --ppl-simplify=sweeps=true | FileCheck %s --check-prefixes=CHECK,SWEEP

// The exponential moves out, the literal moves in, and the unread input goes.
// CHECK-LABEL: @body_keeps_what_the_carry_feeds
// CHECK:       %[[EXP:.+]] = math.exp %w : tensor<9xf64>
// CHECK:       ppl.recurrence (%{{[^ ]+}} = %u : tensor<f64>, %{{[^ ]+}} = %[[EXP]] : tensor<9xf64>)
// CHECK-NEXT:  arith.addf
// CHECK-NEXT:  ppl.yield
ppl.model @body_keeps_what_the_carry_feeds {
  %u = ppl.input "u" : tensor<f64>
  %v = ppl.input "v" : tensor<9xf64>
  %w = ppl.input "w" : tensor<9xf64>
  %unit = arith.constant dense<1.0> : tensor<f64>
  %ones = ppl.broadcast %unit : tensor<f64> -> tensor<9xf64>
  %r = ppl.recurrence (%c = %u : tensor<f64>, %unread = %v : tensor<9xf64>, %x = %w : tensor<9xf64>,
                       %one = %ones : tensor<9xf64>) {
    %exp = math.exp %x : tensor<f64>
    %same = arith.mulf %c, %one : tensor<f64>
    %next = arith.addf %same, %exp : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  ppl.output "r" %r : tensor<9xf64>
}

// CHECK-LABEL:   @equal_recurrences_are_one
// CHECK-COUNT-2: ppl.recurrence
// CHECK-NOT:     ppl.recurrence
ppl.model @equal_recurrences_are_one {
  %u = ppl.input "u" : tensor<f64>
  %first = ppl.recurrence (%c = %u : tensor<f64>) {
    %next = math.sin %c : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  %again = ppl.recurrence (%c = %u : tensor<f64>) {
    %next = math.sin %c : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  %other = ppl.recurrence (%c = %u : tensor<f64>) {
    %next = math.cos %c : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  ppl.output "first" %first : tensor<9xf64>
  ppl.output "again" %again : tensor<9xf64>
  ppl.output "other" %other : tensor<9xf64>
}

// CHECK-LABEL: @root_cancels_across_the_carry
// CHECK:       ppl.recurrence
// CHECK-NEXT:  arith.addf
// CHECK-NEXT:  ppl.yield
// CHECK:       math.sqrt {{.+}} : tensor<9xf64>
ppl.model @root_cancels_across_the_carry {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<9xf64>
  %positive = math.exp %w : tensor<9xf64>
  %r = ppl.recurrence (%c = %u : tensor<f64>, %x = %positive : tensor<9xf64>) {
    %square = arith.mulf %c, %c : tensor<f64>
    %sum = arith.addf %square, %x : tensor<f64>
    %next = math.sqrt %sum : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  ppl.output "r" %r : tensor<9xf64>
}

// CHECK-LABEL: @root_that_may_be_nan_stays
// CHECK:       math.sqrt {{.+}} : tensor<f64>
// CHECK-NEXT:  ppl.yield
ppl.model @root_that_may_be_nan_stays {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<9xf64>
  %r = ppl.recurrence (%c = %u : tensor<f64>, %x = %w : tensor<9xf64>) {
    %square = arith.mulf %c, %c : tensor<f64>
    %sum = arith.addf %square, %x : tensor<f64>
    %next = math.sqrt %sum : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  ppl.output "r" %r : tensor<9xf64>
}

// CHECK-LABEL: @chain
// CHAIN:       ppl.kernel "chain"
// SWEEP-NOT:   ppl.kernel "chain"
// SWEEP:       ppl.kernel "chain_sweep"
ppl.model @chain {
  %e = ppl.input "e" : tensor<2x9xf64>
  %t = ppl.input "t" : tensor<2x2x1xf64>
  %eg = arith.constant dense<1.0> : tensor<2x9xf64>
  %tg = arith.constant dense<1.0> : tensor<2x2x1xf64>
  %total = ppl.chain %e gated %eg, %t gated %tg : tensor<2x9xf64>, tensor<2x9xf64>,
      tensor<2x2x1xf64>, tensor<2x2x1xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// CHECK-LABEL: @affine_carry_runs_in_blocks
// CHAIN:       } -> tensor<40xf64>
// SWEEP:       } -> tensor<11x4xf64>
// SWEEP:       ppl.slice {{.+}} from 3 length 40
ppl.model @affine_carry_runs_in_blocks {
  %u = ppl.input "u" : tensor<f64>
  %a = ppl.input "a" : tensor<1xf64>
  %w = ppl.input "w" : tensor<40xf64>
  %r = ppl.recurrence (%c = %u : tensor<f64>, %factor = %a : tensor<1xf64>, %x = %w : tensor<40xf64>) {
    %gap = arith.subf %c, %x : tensor<f64>
    %next = arith.mulf %factor, %gap : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<40xf64>
  ppl.output "r" %r : tensor<40xf64>
}

// CHECK-LABEL: @factors_that_may_overflow_stay_apart
// CHECK:       } -> tensor<40xf64>
ppl.model @factors_that_may_overflow_stay_apart {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<40xf64>
  %r = ppl.recurrence (%c = %u : tensor<f64>, %x = %w : tensor<40xf64>) {
    %next = arith.mulf %c, %x : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<40xf64>
  ppl.output "r" %r : tensor<40xf64>
}

// CHECK-LABEL: @small_carry_is_taken_apart
// CHAIN:       ppl.sum {{.+}} : tensor<2x2xf64> -> tensor<2xf64>
// CHAIN:       ppl.sum {{.+}} : tensor<40x2xf64> -> tensor<40xf64>
// SWEEP-NOT:   ppl.sum
// SWEEP:       ppl.yield
// SWEEP-NOT:   ppl.sum
// SWEEP:       arith.addf {{.+}} : tensor<40xf64>
ppl.model @small_carry_is_taken_apart {
  %u = ppl.input "u" : tensor<2xf64>
  %a = ppl.input "a" : tensor<1x2x2xf64>
  %r = ppl.recurrence (%c = %u : tensor<2xf64>, %matrix = %a : tensor<1x2x2xf64>) {
    %rows = ppl.broadcast %c : tensor<2xf64> -> tensor<2x2xf64>
    %products = arith.mulf %matrix, %rows : tensor<2x2xf64>
    %next = ppl.sum %products over [1] : tensor<2x2xf64> -> tensor<2xf64>
    ppl.yield next(%next : tensor<2xf64>)
  } -> tensor<40x2xf64>
  %totals = ppl.sum %r over [1] : tensor<40x2xf64> -> tensor<40xf64>
  ppl.output "r" %totals : tensor<40xf64>
}
