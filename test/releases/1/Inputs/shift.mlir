// It states no version, which means 1.
ppl.model @shift {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %real = ppl.support real()
  %p = ppl.param "p" (%zero : tensor<f64>) support %real : tensor<f64>
  %prior = ppl.dist Normal(loc = %p : tensor<f64>, scale = 2.0)
  %z = ppl.sample "z" from %prior : tensor<f64>
  %noise = ppl.dist Normal(loc = %z : tensor<f64>, scale = 1.0)
  %y = ppl.sample "y" from %noise : tensor<f64>
}
