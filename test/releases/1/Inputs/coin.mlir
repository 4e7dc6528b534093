ppl.model @coin version 1 {
  %flat = ppl.dist Beta(concentration1 = 1.0, concentration0 = 1.0)
  %p = ppl.sample "p" from %flat : tensor<f64>
  %toss = ppl.dist Bernoulli(probs = %p : tensor<f64>)
  %y = ppl.sample "y" from %toss : tensor<f64>
}
