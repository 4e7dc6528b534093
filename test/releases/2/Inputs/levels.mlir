ppl.model @levels version 1 {
  %y = ppl.data "y" : tensor<3xf64>
  %positive = ppl.dist HalfNormal(scale = 1.0)
  %spread = ppl.sample "spread" from %positive : tensor<f64>
  %groups = ppl.plate "groups" size 3 dim -1
  %population = ppl.dist Normal(loc = 0.0, scale = %spread : tensor<f64>)
  %level = ppl.sample "level" from %population in %groups : tensor<3xf64>
  %counts = ppl.dist Bernoulli(logits = %level : tensor<3xf64>)
  %seen = ppl.sample "y" from %counts in %groups observed(%y : tensor<3xf64>) : tensor<3xf64>
}
