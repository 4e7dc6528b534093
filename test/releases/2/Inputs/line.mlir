ppl.model @line version 1 {
  %y = ppl.data "y" : tensor<3xf64>
  %standard = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %mu = ppl.sample "mu[0]" from %standard : tensor<f64>
  %other = ppl.sample "other" from %standard : tensor<f64>
  %rows = ppl.plate "rows" size 3 dim -1
  %noise = ppl.dist Normal(loc = %mu : tensor<f64>, scale = 1.0)
  %seen = ppl.sample "y" from %noise in %rows observed(%y : tensor<3xf64>) : tensor<3xf64>
}
