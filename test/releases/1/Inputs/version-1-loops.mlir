// More of format version 1: loops, enumeration and upstream's ops. Never edit it.

ppl.model @loops version 1 {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %one = arith.constant dense<1.0> : tensor<f64>
  %standard = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %standard : tensor<f64>
  %wide = ppl.dist Normal(loc = 0.0, scale = 2.0)
  %guess = ppl.sample "guess" from %wide replayed(%x : tensor<f64>) subtracted : tensor<f64>

  // Three bits, each of which is likelier after one that is set.
  ppl.scan %t < 3 carrying(%before = %zero : tensor<f64>) {
    %logits = arith.addf %before, %x : tensor<f64>
    %coin = ppl.dist Bernoulli(logits = %logits : tensor<f64>)
    %z = ppl.sample "z" from %coin enumerate : tensor<f64>
    ppl.factor "bonus" (%z : tensor<f64>)
    ppl.yield next(%z : tensor<f64>)
  }

  %powers = ppl.scan %t < 3 carrying(%power = %one : tensor<f64>) {
    %next = arith.mulf %power, %x : tensor<f64>
    ppl.yield next(%next : tensor<f64>) outputs(%next : tensor<f64>)
  } -> tensor<3xf64>
  %ahead = ppl.recurrence (%c = %zero : tensor<f64>, %p = %powers : tensor<3xf64>) {
    %sum = arith.addf %c, %p : tensor<f64>
    ppl.yield next(%sum : tensor<f64>)
  } -> tensor<3xf64>
  %behind = ppl.recurrence backwards (%c = %one : tensor<f64>, %p = %ahead : tensor<3xf64>) {
    %product = arith.mulf %c, %p : tensor<f64>
    ppl.yield next(%product : tensor<f64>)
  } -> tensor<3xf64>
  ppl.factor "recurrences" (%behind : tensor<3xf64>)

  %emissions = ppl.broadcast %powers : tensor<3xf64> -> tensor<2x3xf64>
  %open = arith.constant dense<[[1.0, 1.0, 0.0], [1.0, 1.0, 1.0]]> : tensor<2x3xf64>
  %moves = arith.constant dense<[[[0.0], [-1.0]], [[-2.0], [0.5]]]> : tensor<2x2x1xf64>
  %allowed = arith.constant dense<1.0> : tensor<2x2x1xf64>
  %paths = ppl.chain %emissions gated %open, %moves gated %allowed
      : tensor<2x3xf64>, tensor<2x3xf64>, tensor<2x2x1xf64>, tensor<2x2x1xf64> -> tensor<f64>
  ppl.factor "chain" (%paths : tensor<f64>)

  %0 = math.sin %x : tensor<f64>
  %1 = math.cos %0 : tensor<f64>
  %2 = math.tan %1 : tensor<f64>
  %3 = math.tanh %2 : tensor<f64>
  %4 = math.erf %3 : tensor<f64>
  %5 = math.erfc %4 : tensor<f64>
  %6 = math.exp %5 : tensor<f64>
  %7 = math.expm1 %6 : tensor<f64>
  %8 = math.log1p %7 : tensor<f64>
  %9 = math.log2 %8 : tensor<f64>
  %10 = math.log10 %9 : tensor<f64>
  %11 = math.absf %10 : tensor<f64>
  %12 = math.sqrt %11 : tensor<f64>
  %13 = math.rsqrt %12 : tensor<f64>
  %14 = math.powf %13, %x : tensor<f64>
  %up = math.ceil %x : tensor<f64>
  %down = math.floor %x : tensor<f64>
  %15 = math.fma %14, %up, %down : tensor<f64>
  %16 = arith.negf %15 : tensor<f64>
  %17 = arith.subf %x, %16 : tensor<f64>
  %18 = arith.divf %one, %17 : tensor<f64>
  %19 = arith.maximumf %18, %zero : tensor<f64>
  %20 = arith.minimumf %19, %one : tensor<f64>

  %nan = math.isnan %x : tensor<f64>
  %finite = math.isfinite %x : tensor<f64>
  %either = arith.ori %nan, %finite : tensor<i1>
  %both = arith.andi %nan, %finite : tensor<i1>
  %true = arith.xori %either, %both : tensor<i1>
  %i = arith.fptosi %up : tensor<f64> to tensor<i64>
  %plus = arith.extui %true : tensor<i1> to tensor<i64>
  %minus = arith.extsi %true : tensor<i1> to tensor<i64>
  %two = arith.addi %i, %plus : tensor<i64>
  %three = arith.subi %two, %minus : tensor<i64>
  %six = arith.muli %two, %three : tensor<i64>
  %most = arith.maxsi %six, %two : tensor<i64>
  %least = arith.minsi %most, %three : tensor<i64>
  %less = arith.cmpi slt, %least, %most : tensor<i64>
  %weight = arith.uitofp %less : tensor<i1> to tensor<f64>
  %count = arith.sitofp %least : tensor<i64> to tensor<f64>
  %21 = arith.select %true, %20, %zero : tensor<i1>, tensor<f64>
  ppl.factor "upstream" (%21 : tensor<f64>) scale(%weight, %count : tensor<f64>, tensor<f64>)

  // The names that lowered.mlir lacks.
  %subsample = ppl.dist Subsample(size = 10, subsample_size = 2)
  %unit = ppl.dist Unit(log_factor = 0.0)
  %half_line = ppl.support half_line(bound = 0.0, direction = %x : tensor<f64>)
  %counts = ppl.support multinomial(total_count = 3)
  %one_hot = ppl.support one_hot()
}
