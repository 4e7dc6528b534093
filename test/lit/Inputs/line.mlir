// A param, a latent that depends on it, and an observation of the latent.
ppl.model @line version 1 {
  %one = arith.constant dense<1.0> : tensor<f64>
  %real = ppl.support real()
  %p = ppl.param "p" (%one : tensor<f64>) support %real : tensor<f64>
  %prior = ppl.dist Normal(loc = %p : tensor<f64>, scale = 2.0)
  %x = ppl.sample "x" from %prior : tensor<f64>
  %noise = ppl.dist Normal(loc = %x : tensor<f64>, scale = 1.0)
  %y = ppl.sample "y" from %noise observed(%one : tensor<f64>) : tensor<f64>
}
